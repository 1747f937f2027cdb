"""The user's own compile writes out threaded code in place of its own, unless that could show."""

import os
import re
import signal
import sys

import pytest

from tests.toy_program import KERNEL, MAIN, THREAD, assert_threaded_and_right, is_threaded


def stages(shell, *flags):
    log = shell.run("pcc", *THREAD, "-O2", *flags, PCC_DEBUG="1", TMPDIR=".").stderr
    return re.findall(r"^pcc: time: kernel.c: (.*) \d+\.\d+ s$", log, re.MULTILINE)


def linker_after(shell, script):
    """The option for a linker that runs `script` first."""
    shell.write("tools/ld", f'#!/bin/sh\n{script}\nexec ld "$@"\n').chmod(0o755)
    return "-Btools"


@pytest.fixture(autouse=True)
def sources(shell):
    shell.write("kernel.c", KERNEL)
    shell.write("main.c", MAIN)


def test_each_stage_is_timed_and_runs_once(shell):
    assert stages(shell, "-c", "kernel.c") == [
        *("sites (in clang)", "IR (in clang)", "facts", "legality", "profile", "plan", "survey"),
        *("emit", "risks", "compile", "report"),
    ]


def test_the_file_of_stack_usage_keeps_its_lines(shell):
    shell.run("pcc", *THREAD, "-O2", "-fstack-usage", "-c", "kernel.c")
    assert is_threaded(shell, "kernel.o")
    assert re.search(rb"^kernel\.c:\d+:", (shell.folder / "kernel.su").read_bytes(), re.MULTILINE)


def test_a_lone_compile_needs_no_listing_of_jobs(shell):
    start = "import irgraph.driver.main as m, irgraph.driver.sources as s; s.list_jobs = 0; m.pcc()"
    assert shell.run(sys.executable, "-c", start, *THREAD, "-g", "-c", "kernel.c").stderr == ""
    shell.run("pcc", *THREAD, "-g", "-fno-integrated-cc1", "-c", "kernel.c", "-o", "listed.o")
    assert is_threaded(shell, "kernel.o")
    assert shell.read("kernel.o") == shell.read("listed.o")


@pytest.mark.parametrize("action", ["-c", "-S"])
def test_the_code_is_the_same_when_it_replaces_clangs_afterwards(shell, action):
    assert "replace" not in stages(shell, action, "kernel.c", "-o", "handed")
    assert "replace" in stages(shell, action, "kernel.c", "-o", "replaced", "-Rpass=none")
    assert is_threaded(shell, "handed")
    assert shell.read("handed") == shell.read("replaced")


def test_one_link_takes_sources_of_both_kinds(shell):
    assert "replace" not in stages(shell, "kernel.c", "main.c")
    assert_threaded_and_right(shell, "a.out")
    shell.write("other.c", KERNEL.replace("fill", "other").replace("{", '{ __asm__("");', 1))
    shell.run("pcc", *THREAD, "other.c", "kernel.c", "main.c")
    assert_threaded_and_right(shell, "a.out")
    assert "1 threaded" in shell.run("./a.out", PCC_STATS="1", OMP_NUM_THREADS="2").stderr
    assert b"other.omp_outlined" in shell.read("a.out")


@pytest.mark.parametrize(
    ("code", "flag"),
    [
        ('void old(void) __attribute__((warning("old"))); void g(void) { old(); }', "-O2"),
        ('void g(void) { __asm__(".warning \\"asm\\""); }', "-O2"),
        ('__asm__(".warning \\"asm\\"");', "-O0"),
        ("void h(char *); void g(void) { char big[999]; h(big); }", "-Wframe-larger-than=900"),
        ("void h(char *); void g(void) { char big[1ul << 33]; h(big); }", "-O1"),
        (
            "int h(void); void g(void) {\n#pragma clang loop vectorize(enable)\nwhile (h()); }",
            "-O2",
        ),
    ],
)
def test_llvms_own_warnings_still_come(shell, code, flag):
    shell.write("kernel.c", KERNEL + code)
    expected = shell.run("clang", flag, "-c", "kernel.c").stderr
    assert "warning" in expected
    assert shell.run("pcc", *THREAD, flag, "-c", "kernel.c").stderr == expected
    assert is_threaded(shell, "kernel.o")


def test_a_link_that_refuses_threaded_code_is_done_again_as_clangs(shell):
    script = 'for word; do case $word in *.o) ! grep -q __pcc_fork "$word" || exit 1; esac; done'
    done = shell.run("pcc", *THREAD, linker_after(shell, script), "kernel.c", "main.c")
    assert "kernel.c is built without threads: the link" in done.stderr
    shell.run("clang", "kernel.c", "main.c", "-o", "plain")
    assert shell.read("a.out") == shell.read("plain")


@pytest.mark.parametrize(
    "line",
    [
        "echo 'int x = ;' | pcc {} kernel.c main.c -x c -",
        "echo 'no such instruction' | pcc {} kernel.c main.c -x assembler -",
        "mkfifo pipe.c; echo 'int x = ;' >pipe.c & pcc {} kernel.c main.c pipe.c",
    ],
)
def test_an_error_in_a_stream_is_not_tried_again(shell, line):
    shell.run("sh", "-c", line.format(" ".join(THREAD)), status=1)
    assert not (shell.folder / "a.out").exists()


@pytest.mark.parametrize(
    "line",
    [
        "-cc1 -emit-obj kernel.c -o kernel.o",
        "-x c-header kernel.c -o kernel.pch",
        "-### --emit-static-lib kernel.c",
        "-### --target=arm-none-eabi kernel.c",
        "-v -shared kernel.c",
    ],
)
def test_only_an_ordinary_link_gets_the_runtime_before_it_is_needed(shell, line):
    shell.write("kernel.c", "int x;")
    assert "libpcc" not in shell.run("pcc", *THREAD, *line.split()).stderr


def test_a_server_that_the_linker_starts_is_not_waited_for(shell):
    linker = linker_after(shell, "sleep 999 <&- >&- 2>&- & echo $! >server")
    try:
        shell.run("pcc", *THREAD, linker, "kernel.c", "main.c")
    finally:
        os.kill(int(shell.read("server")), signal.SIGKILL)
    assert_threaded_and_right(shell, "a.out")


def test_a_python_without_memfd_create_builds_the_same(shell):
    """conda-forge's is one. A very long response file needs a nameless file too."""
    pcc = "import os; vars(os).pop('memfd_create', 0); import irgraph.driver.main as m; m.pcc()"
    shell.write("long", " ".join([*THREAD, *["-DAN_UNUSED_MACRO_" + "X" * 999] * 110]))
    (shell.folder / "tmp").mkdir()
    shell.run(sys.executable, "-c", pcc, "@long", "-c", "kernel.c", "-o", "theirs", TMPDIR="tmp")
    shell.run("pcc", *THREAD, "-c", "kernel.c")
    assert shell.read("theirs") == shell.read("kernel.o")
    assert not list((shell.folder / "tmp").iterdir())


def test_notes_for_coverage_are_clangs(shell):
    shell.run("clang", "-ftest-coverage", "-c", "kernel.c")
    expected = shell.read("kernel.gcno")
    shell.run("pcc", *THREAD, "-ftest-coverage", "-c", "kernel.c")
    assert shell.read("kernel.gcno") == expected


def test_a_compile_that_outlives_pcc_goes_on_as_clang(shell):
    """The pipe holds clang back until pcc is dead, and `cat` lasts as long as clang."""
    os.mkfifo(shell.folder / "late.h")
    shell.write("kernel.c", f'#include "late.h"\n{KERNEL}')
    pcc = "pcc -fml-parallelize -c kernel.c"
    script = f"({pcc} & exec 9>late.h; kill -KILL $!; wait $! 2>&-) 2>&1 | cat"
    assert not shell.run("sh", "-c", script).stdout
    assert not is_threaded(shell, "kernel.o")


def test_a_crash_is_reported_once(shell):
    shell.write("main.c", "#pragma clang __debug crash\n")
    variables = {"TMPDIR": ".", "LLVM_DISABLE_SYMBOLIZATION": "1"}
    shell.run("pcc", *THREAD, "kernel.c", "main.c", status=1, **variables)
    assert len(list(shell.folder.glob("*.sh"))) == 1
    assert not list(shell.folder.glob("libpcc*"))


def test_a_signal_is_named_as_the_cause(shell):
    done = shell.run("sh", "-c", "ulimit -f 4; pcc -fml-parallelize -O2 -c kernel.c")
    assert done.stderr.endswith("failed: File size limit exceeded\n")


ROUNDED = "void f(int n, double *a) { for (int i = 0; i < n; i++) a[i] = a[i] * 0.1 + i; }"
ORDERED = """\
double sin(double);
double f(int n, double *a) { double s = 0; for (int i = 0; i < n; i++) s += sin(a[i]); return s; }
"""


@pytest.mark.parametrize(("source", "stage"), [(ROUNDED, "probe"), (ORDERED, "compile")])
def test_a_copy_of_the_waiting_compile_spares_a_parse(shell, source, stage):
    shell.write("kernel.c", source)
    copied = stages(shell, "-c", "kernel.c", "-o", "copied")
    apart = stages(shell, "-c", "kernel.c", "-o", "apart", "-Rpass=none")
    assert {stage, f"{stage} (in clang)"} & {*copied} == {f"{stage} (in clang)"}
    assert {stage, f"{stage} (in clang)"} & {*apart} == {stage}
    assert b"__pcc_" in shell.read("copied")
    assert shell.read("copied") == shell.read("apart")


def test_a_copy_that_fails_leaves_the_work_to_a_compile_of_our_own(shell):
    shell.write("kernel.c", ORDERED)
    start = (
        "import irgraph.driver.main as m; from irgraph.driver.handover import Handover as H;"
        "run = H.run_copy;"
        "H.run_copy = lambda self, words, code: run(self, [words[0] + 'x', *words[1:]], code);"
        "m.pcc()"
    )
    assert shell.run(sys.executable, "-c", start, *THREAD, "-O2", "-c", "kernel.c").stderr == ""
    shell.run("pcc", *THREAD, "-O2", "-c", "kernel.c", "-o", "copied")
    assert shell.read("kernel.o") == shell.read("copied")
