"""The user's own compile writes out threaded code in place of its own, unless that could show."""

import re

import pytest

from tests.toy_program import KERNEL, MAIN, THREAD, assert_threaded_and_right, is_threaded


def stages(shell, *flags):
    log = shell.run("pcc", *THREAD, "-O2", *flags, PCC_DEBUG="1", TMPDIR=".").stderr
    return re.findall(r"^pcc: time: kernel.c: (.*) \d+\.\d+ s$", log, re.MULTILINE)


@pytest.fixture(autouse=True)
def sources(shell):
    shell.write("kernel.c", KERNEL)
    shell.write("main.c", MAIN)


def test_each_stage_is_timed_and_runs_once(shell):
    assert stages(shell, "-c", "kernel.c") == [
        *("sites (in clang)", "IR (in clang)", "facts", "legality", "profile", "plan", "emit"),
        *("risks", "compile", "report"),
    ]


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
    shell.write("picky", f'#!/bin/sh\n{script}\nexec ld "$@"\n').chmod(0o755)
    done = shell.run("pcc", *THREAD, f"--ld-path={shell.folder}/picky", "kernel.c", "main.c")
    assert "kernel.c is built without threads: the link" in done.stderr
    shell.run("clang", "kernel.c", "main.c", "-o", "plain")
    assert shell.read("a.out") == shell.read("plain")
