"""What users of other compiler wrappers have tripped over."""

import os
import pty
import re
import signal
import subprocess
import sys
import time

import pytest
import yaml

from tests.conftest import SCRIPTS
from tests.objects import assert_same_but_for_record
from tests.toy_program import HASH, KERNEL, MAIN, THREAD, assert_threaded_and_right, is_threaded

C89 = """\
void fill(unsigned *a, const unsigned *b, int n);
void fill(unsigned *a, const unsigned *b, int n) {
  int i;
  for (i = 0; i < n; i++)
    a[i] = b[i] * 3 + i;
}
void product(double (*c)[99], double (*a)[99], double (*b)[99]);
void product(double (*c)[99], double (*a)[99], double (*b)[99]) {
  int i, j, k;
  for (i = 0; i < 99; i++)
    for (j = 0; j < 99; j++)
      for (k = 0; k < 99; k++)
        c[i][j] += a[i][k] * b[k][j];
}
"""
LOOP = "for (int i = 0; i < n; i++) a[i] += i;\n"
TELLING = KERNEL.replace("+ i;", "+ i + (__LINE__ - 3) + (sizeof __FILE__ - 9);")
ON_LINE_ONE = TELLING.replace("{\n  for", "{ for").replace(")\n", ")\n\n")
CONFIGURED = """\
#include <stdio.h>
#ifndef K
#define K 2
#endif
unsigned a[1000];
int main(void) {
  for (int i = 0; i < 1000; i++)
    a[i] = i * K;
  printf("%u\\n", a[999]);
}
"""
AS_SAVED = {
    "crlf": TELLING.replace("\n", "\r\n").encode(),
    "cr": TELLING.replace("\n", "\r").encode(),
    "byte-order mark": ON_LINE_ONE.encode("utf-8-sig"),
    "latin-1": TELLING.replace("  for", "/* größe */ for").encode("latin-1"),
    "utf-8": TELLING.replace("  for", "/* 配列を埋める */ for").encode(),
    "shift-jis": TELLING.replace("  for", "/* 表を埋める */ for").encode("shift-jis"),
    "tabs": TELLING.replace("  ", "\t").encode(),
    "continued": ON_LINE_ONE.replace("for (", "fo\\\nr (\\\n").replace(")\n\n", ") ").encode(),
    "no final newline": TELLING.rstrip().encode(),
}


@pytest.fixture(autouse=True)
def sources(shell):
    shell.write("kernel.c", KERNEL)
    shell.write("main.c", MAIN)


def test_a_depfile_names_the_source_its_own_header_and_the_target(shell):
    shell.write("src/a.c", '#include "types.h"\n' + KERNEL.replace("unsigned", "cell"))
    shell.write("src/types.h", "typedef unsigned cell;\n")
    shell.write("types.h", "#error the wrong one\n")
    shell.write("obj/a.d", "")
    shell.run("pcc", *THREAD, "-MMD", "-MP", "-c", "src/a.c", "-o", "obj/a.o")
    assert is_threaded(shell, "obj/a.o")
    assert shell.read("obj/a.d") == b"obj/a.o: src/a.c src/types.h\nsrc/types.h:\n"


@pytest.mark.parametrize(
    "quoted", ['"my dir/a b.c"', "'my dir/a b.c'", r"my\ dir/a\ b.c", r"'my\ dir/a b.c'"]
)
def test_a_response_file_is_split_as_clang_splits_it(shell, quoted):
    shell.write("my dir/a b.c", KERNEL.replace("3", "sizeof NAME"))
    shell.write("words", f'{" ".join(THREAD)}\r\n"-DNAME=\\" #\\"" {quoted} main.c')
    shell.run("pcc", "@words")
    assert_threaded_and_right(shell, "a.out")


@pytest.mark.parametrize(
    "arguments",
    [
        ["-fsyntax-only", "/dev/null"],
        ["-fsyntax-only", "-xc", "/dev/null"],
        ["-v"],
        ["-M", "kernel.c"],
        ["-E", "-dM", "-xc", "-"],
        ["-c", "-xc", "/dev/null", "-o", "/dev/null"],
        ["-dumpmachine"],
    ],
)
def test_probes_get_clangs_answer(shell, arguments):
    plain, ours = shell.run("clang", *arguments), shell.run("pcc", *THREAD, *arguments)
    assert (ours.stdout, ours.stderr) == (plain.stdout, plain.stderr)


def test_gdb_stops_on_the_line_inside_a_threaded_loop(shell):
    shell.write("src/kernel.c", KERNEL)
    shell.run("pcc", *THREAD, "-g", "src/kernel.c", "main.c")
    commands = ("-ex", "break kernel.c:3 if i == 700", "-ex", "run", "-ex", "print n", "-ex", "bt")
    said = shell.run("gdb", "-nx", "-batch", *commands, "a.out", OMP_NUM_THREADS="2").stdout
    assert re.search(r"omp_outlined.* at src/kernel.c:3\n3\s+a\[i\] = b\[i\] \* 3 \+ i;", said)
    assert "$1 = 1000" in said


@pytest.mark.parametrize("standard", ["c89", "c99", "c17", "c23", "c++11", "c++17", "c++23"])
def test_each_standard_builds_with_no_warning(shell, standard):
    shell.write("kernel.c", C89)
    language = "-xc++" if "+" in standard else "-xc"
    strict = (f"-std={standard}", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-pedantic-errors")
    done = shell.run("pcc", *THREAD, *strict, "-O1", language, "-c", "kernel.c")
    assert done.stderr == ""
    assert is_threaded(shell, "kernel.o")


@pytest.mark.parametrize("flag", ["-fsanitize=address", "-fsanitize=thread", "-flto", "-v"])
def test_flags_that_keep_the_threads(shell, flag):
    shell.run("pcc", *THREAD, "-O1", flag, "kernel.c", "main.c")
    assert is_threaded(shell, "a.out")
    assert shell.run("./a.out", OMP_NUM_THREADS="1").stdout == HASH


def test_coverage_counts_as_clangs_does(shell):
    shell.run("pcc", *THREAD, "--coverage", "-c", "kernel.c")
    shell.run("pcc", *THREAD, "--coverage", "main.c", "kernel.o")
    shell.run("./a.out")
    assert re.search(r"1000: +3:", shell.run("llvm-cov", "gcov", "-t", "kernel.c").stdout)


@pytest.mark.parametrize("form", AS_SAVED)
def test_source_as_people_save_it(shell, form):
    shell.write("real/source.c", AS_SAVED[form])
    (shell.folder / "kernel.c").unlink()
    (shell.folder / "kernel.c").symlink_to("real/source.c")
    assert shell.run("pcc", *THREAD, "kernel.c", "main.c").stderr == ""
    assert_threaded_and_right(shell, "a.out")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("flag", ["-O0", "-Rpass=none"], ids=["clang waits", "clang has ended"])
def test_a_stopped_compile_leaves_nothing(shell, tmp_path, number, flag):
    shell.write(
        "slow.c",
        "".join(C89.replace("fill", f"f{n}").replace("product", f"p{n}") for n in range(60)),
    )
    (scratch := tmp_path / "scratch").mkdir()
    # A test run in the background would hand on its own deafness to SIGINT.
    command = ["env", "--default-signal", SCRIPTS / "pcc", *THREAD, flag, "-c", "slow.c"]
    settings = {"cwd": shell.folder, "env": os.environ | {"TMPDIR": str(scratch)}}
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, start_new_session=True, **settings
    ) as pcc:
        while not any(scratch.glob("*/source-0/overlay")):
            assert pcc.poll() is None
            time.sleep(0.01)
        os.killpg(pcc.pid, number)
        assert pcc.communicate()[1] == b""
    assert pcc.returncode == -number
    assert {path.name for path in shell.folder.iterdir()} == {"kernel.c", "main.c", "slow.c"}
    assert not any(scratch.iterdir())


@pytest.mark.parametrize("kibibytes", [0, 2, 3])
def test_with_no_room_the_object_is_whole_or_missing(shell, tmp_path, kibibytes):
    (scratch := tmp_path / "scratch").mkdir()
    limited = ("bash", "-c", f'ulimit -f {kibibytes}; trap "" XFSZ; exec "$@"', "-")
    status = shell.run(*limited, "clang", "-c", "kernel.c", "-o", "plain.o", status=None).returncode
    done = shell.run(*limited, "pcc", *THREAD, "-c", "kernel.c", status=None, TMPDIR=str(scratch))
    assert (done.returncode == 0) == (status == 0) == (shell.folder / "kernel.o").exists()
    assert "Traceback" not in done.stderr
    if status == 0:
        assert done.stderr.count("built without threads") == 1
        assert shell.read("kernel.o") == shell.read("plain.o")
    assert {path.suffix for path in shell.folder.iterdir()} <= {".c", ".o"}
    assert not any(scratch.glob("pcc*"))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (LOOP * 1001, "'f' has over 1000 loops"),
        (
            "".join(f"for (int i{d} = 0; i{d} < n; i{d}++)\n" for d in range(200)) + "a[i0]++;",
            "nested over 16 deep",
        ),
        (LOOP + "//  \n" * (7 << 20), "larger than 32 MiB"),
        (LOOP + "char s[] = {" + "0," * 2_000_000 + "};", "million tokens"),
    ],
    ids=["loops", "depth", "bytes", "tokens"],
)
def test_past_a_limit_the_build_is_clangs(shell, body, cause):
    shell.write("huge.c", f"void f(int *a, int n) {{\n{body}\n}}\n")
    shell.run("clang", "-c", "huge.c", "-o", "plain.o")
    capped = ("prlimit", f"--as={2 << 30}", "--cpu=30")
    (line,) = shell.run(*capped, "pcc", "-fml-parallelize", "-c", "huge.c").stderr.splitlines()
    assert line.startswith("pcc: note: huge.c is built without threads: ")
    assert cause in line
    assert_same_but_for_record(shell, "huge.o", "plain.o")


def test_the_optimisation_record_has_our_remarks_beside_clangs(shell):
    shell.write("it's: both.c", KERNEL + MAIN.replace("hash * 31 + a[i]", "a[hash % 1000] + 1"))
    shell.run(
        "pcc", *THREAD, "-O2", "-fsave-optimization-record", "-c", "it's: both.c", "-o", "b.o"
    )
    entries = list(yaml.load_all(shell.read("b.opt.yaml"), yaml.BaseLoader))
    ours = [each for each in entries if each["Pass"] == "ml-parallelize"]
    assert len(ours) < len(entries)
    assert [(each["Function"], each["DebugLoc"]["Line"]) for each in ours] == [
        ("fill", "2"),
        ("main", "11"),
    ]
    assert ours[0]["DebugLoc"]["File"] == "it's: both.c"
    assert "'hash'" in ours[1]["Args"][0]["String"]
    shell.run("llvm-remarkutil", "yaml2bitstream", "b.opt.yaml", "-o", "b.bits")

    shell.run("pcc", *THREAD, "-O2", "-foptimization-record-passes=inline", "-c", "kernel.c")
    assert b"ml-parallelize" not in shell.read("kernel.opt.yaml")


def test_remarks_are_coloured_on_a_terminal_only(shell):
    def on_terminal(*flags, **variables):
        reader, writer = pty.openpty()
        settings = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables
        subprocess.run(
            [*command, *flags], cwd=shell.folder, env=settings, stderr=writer, check=True
        )
        return os.read(reader, 4096).decode()

    command = [SCRIPTS / "pcc", "-fml-parallelize", "-Rpass-missed=ml", "-c", "main.c"]
    plain = shell.run(*command).stderr
    coloured = on_terminal()
    assert "\33" not in plain
    assert "\33[0;1;34mremark" in coloured
    assert re.sub(r"\x1b\[[\d;]*m|\r", "", coloured) == plain
    assert "\33" not in on_terminal("-fno-color-diagnostics") + on_terminal(NO_COLOR="1")
    assert "\33" in shell.run(*command, "-fdiagnostics-color=always").stderr


@pytest.mark.parametrize(
    ("layout", "complaint"),
    [([], "is missing"), (["bin/clang", "lib/clang/23/x"], "is not clang 22")],
)
def test_a_missing_or_other_clang_gets_the_command_that_mends_it(
    shell, monkeypatch, layout, complaint
):
    from irgraph.support import installation, toolchain
    from irgraph.support.errors import IrgraphError

    for name in layout:
        shell.write(name, "")
    monkeypatch.setattr(installation, "llvm_prefix", lambda: str(shell.folder))
    with pytest.raises(IrgraphError, match=f"{complaint}; run: sudo apt-get install clang-22 "):
        toolchain.clang()
    (shell.folder / "conda-meta").mkdir()
    with pytest.raises(IrgraphError, match=r"run: conda install .* clangxx=22"):
        toolchain.clang()
    with pytest.raises(IrgraphError, match="--no-races"):
        toolchain.archer_environment()


@pytest.mark.parametrize(
    ("command", "keeps_threads"),
    [
        ('echo -DK=7 | "$@" @/dev/stdin k.c', True),
        ('"$@" @/dev/stdin k.c < flags', True),
        ('"$@" @<(cat flags) k.c', True),
        ('echo @/dev/stdin > outer; cat flags | "$@" @outer k.c', True),
        ('cat k.h | "$@" -include /dev/stdin k.c', False),
        ('"$@" -include <(cat k.h) k.c', False),
        ("""echo '#include "/dev/stdin"' > outer; "$@" -include outer k.c < k.h""", False),
        ('clang -xc-header k.h -o k.h.pch; "$@" -DOTHER -include-pch k.h.pch k.c', True),
        ('clang -xc-header -DK=7 e -o e.pch; "$@" -include e k.c', False),
        ('clang -xc-header k.h -o e.pch; "$@" -include e k.c', False),
    ],
)
def test_the_threaded_compile_sees_what_clang_saw(shell, command, keeps_threads):
    for name, text in {
        "k.c": CONFIGURED,
        "k.h": "#define K 7\n",
        "flags": "-DK=7",
        "e": "",
    }.items():
        shell.write(name, text)
    said = shell.run("bash", "-c", command, "-", "pcc", *THREAD).stderr
    assert shell.run("./a.out").stdout == "6993\n"
    assert is_threaded(shell, "a.out") == keeps_threads
    assert said.count("built without threads") == (not keeps_threads)


def test_a_source_that_embeds_itself_gets_its_own_text(shell):
    source = "char text[] = {\n#embed __FILE__\n};\n" + CONFIGURED.replace("* K", "* sizeof text")
    shell.write("k.c", source)
    assert "embeds" in shell.run("pcc", *THREAD, "-std=c23", "k.c").stderr
    assert shell.run("./a.out").stdout == f"{999 * len(source)}\n"


def test_the_linkers_depfile_names_the_program(shell):
    shell.run("pcc", *THREAD, "kernel.c", "main.c", "-Wl,--dependency-file=link.d")
    assert is_threaded(shell, "a.out")
    assert shell.read("link.d").startswith(b"a.out:")


def test_an_unusable_tmpdir_gives_way_to_the_systems(shell):
    assert shell.run("pcc", *THREAD, "-c", "kernel.c", TMPDIR="/no/such/folder").stderr == ""
    assert is_threaded(shell, "kernel.o")


def test_with_no_temporary_folder_at_all_the_build_is_clangs(shell):
    start = (
        "import tempfile, irgraph.driver.main as m;"
        " tempfile._candidate_tempdir_list = lambda: ['/none']; m.pcc()"
    )
    (note,) = shell.run(sys.executable, "-c", start, *THREAD, "-c", "kernel.c").stderr.splitlines()
    assert "no usable temporary folder" in note
    shell.run("clang", "-c", "kernel.c", "-o", "plain.o")
    assert_same_but_for_record(shell, "kernel.o", "plain.o")


@pytest.mark.parametrize("flags", [["-O2"], ["-O2", "-g"], ["-fml-policy=all"]])
def test_remarks_and_reports_do_not_change_the_object(shell, flags):
    shell.write("kernel.c", C89)
    objects = set()
    for more in ([], ["-Rpass=ml", "-Rpass-missed=ml"], ["-fml-report=report.json"]):
        shell.run("pcc", "-fml-parallelize", *flags, *more, "-c", "kernel.c")
        objects.add(shell.read("kernel.o"))
    assert len(objects) == 1
    assert is_threaded(shell, "kernel.o")
