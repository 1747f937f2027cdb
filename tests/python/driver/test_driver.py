"""pcc as a stand-in for clang: its command lines, messages, side files and failures."""

import json
import os
import re
import sys
from pathlib import Path

import pytest
from irgraph.models.weights import SHIPPED

from tests.conftest import PYTHON_PCC
from tests.objects import assert_same_but_for_record
from tests.reports import obstacle_of
from tests.toy_program import HASH, KERNEL, MAIN, THREAD, assert_threaded_and_right, is_threaded

REPORT = "-fml-report=report.json"
SUM = """\
double sum(const double *a, int n) {
  double total = 0;
  for (int i = 0; i < n; i++)
    total += a[i];
  return total;
}
"""


@pytest.fixture(autouse=True)
def sources(shell):
    shell.write("kernel.c", KERNEL)
    shell.write("main.c", MAIN)


@pytest.mark.parametrize(
    ("plus", "flags"),
    [("", ["-c"]), ("", ["-O2", "-g", "-c"]), ("++", ["-O2", "-S", "-xc++"]), ("", ["main.c"])],
)
def test_without_our_flags_the_output_is_clangs(shell, plus, flags):
    outputs = []
    for command in (
        [f"clang{plus}"],
        [f"pcc{plus}"],
        [f"pcc{plus}", *THREAD, "-fno-ml-parallelize"],
    ):
        shell.run(*command, *flags, "kernel.c", "-o", "out")
        outputs.append(shell.read("out"))
        (shell.folder / "out").unlink()
    assert outputs[0] == outputs[1] == outputs[2]


def test_a_file_with_nothing_to_thread_is_clangs(shell):
    shell.write("main.c", MAIN.replace("hash * 31 + a[i]", "a[hash % 1000] + 1"))
    shell.run("clang", "-O2", "-g", "-c", "main.c", "-o", "plain.o")
    shell.run("pcc", *THREAD, "-O2", "-g", "-c", "main.c")
    assert shell.read("main.o") == shell.read("plain.o")


@pytest.mark.parametrize(
    "flags",
    [["-dumpversion"], ["-E", "kernel.c"], ["-MM", "kernel.c"], ["-###", "-c", "kernel.c"], []],
)
def test_commands_that_make_no_code_are_clangs(shell, flags):
    plain = shell.run("clang", *flags, status=None)
    ours = shell.run("pcc", *THREAD, *flags, status=plain.returncode)
    assert (ours.stdout, ours.stderr) == (plain.stdout, plain.stderr)


@pytest.mark.parametrize("level", [[], ["-O2", "-g"], ["-O2", "-flto=thin"], ["-save-temps"]])
def test_several_files_compile_and_link_in_one_command(shell, level):
    done = shell.run("pcc", *THREAD, *level, "main.c", "kernel.c", REPORT)
    assert (done.stdout, done.stderr) == ("", "")
    assert_threaded_and_right(shell, "a.out")
    obstacles = [(loop["file"], obstacle_of(loop)) for loop in shell.loops()]
    assert obstacles == [("main.c", "carried-scalar"), ("kernel.c", None)]


@pytest.mark.parametrize("flags", [THREAD, ()])
def test_a_link_only_command_finds_the_run_time_libraries(shell, flags):
    shell.run("pcc", *THREAD, "-Werror", "-c", "kernel.c", "main.c")
    shell.run("llvm-ar", "rc", "libkernel.a", "kernel.o")
    shell.run("llvm-ar", "rc", "--thin", "thin.a", "kernel.o")
    shell.write("objects.txt", "kernel.o")
    shell.write("installed/libother.a", shell.read("libkernel.a"))
    for kernel in (["kernel.o"], ["-L.", "-lkernel"], ["-lother"], ["thin.a"], ["@objects.txt"]):
        done = shell.run("pcc", *flags, "-Werror", "main.o", *kernel, LIBRARY_PATH="installed")
        assert done.stderr == ""
        assert_threaded_and_right(shell, "a.out")


def test_a_static_link_works_without_openmp(shell):
    shell.run("pcc", *THREAD, "-c", "kernel.c")
    shell.run("pcc", "-static", "main.c", "kernel.o")
    assert shell.run("./a.out").stdout == HASH


def test_a_shared_library_brings_its_own_run_time(shell):
    shell.run("pcc", *THREAD, "-shared", "-fPIC", "kernel.c", "-o", "libkernel.so")
    shell.run("clang", "main.c", "./libkernel.so")
    assert is_threaded(shell, "libkernel.so")
    assert shell.run("./a.out").stdout == HASH


def test_the_cxx_command_threads_cxx(shell):
    shell.write("both.cpp", KERNEL + MAIN)
    shell.run("pcc++", *THREAD, "both.cpp")
    assert_threaded_and_right(shell, "a.out")


def test_assembly_goes_to_standard_output_once(shell):
    assembly = shell.run("pcc", *THREAD, "-S", "kernel.c", "-o", "-").stdout
    assert "__pcc_fork" in assembly
    assert len(re.findall(r"^fill:", assembly, re.MULTILINE)) == 1


def test_our_flags_may_be_in_a_response_file(shell):
    shell.write("flags.txt", " ".join(THREAD) + " -c 'kernel.c'")
    shell.run("pcc", "@flags.txt")
    assert is_threaded(shell, "kernel.o")


def test_side_files_are_clangs_and_nothing_else_is_left(shell, tmp_path):
    arguments = ["-c", "kernel.c", "-MD", "-MP", "-MJ", "entry.json", "-include", "stddef.h"]
    arguments += ["--serialize-diagnostics", "notes.dia"]
    shell.run("clang", *arguments)
    expected = shell.read("kernel.d")
    (tmp_path / "scratch").mkdir()
    shell.run("pcc", *THREAD, *arguments, TMPDIR=str(tmp_path / "scratch"))
    assert is_threaded(shell, "kernel.o")
    assert shell.read("kernel.d") == expected
    assert shell.read("kernel.c") == KERNEL.encode()
    left = {path.name for path in [*shell.folder.iterdir(), *(tmp_path / "scratch").iterdir()]}
    assert left == {"entry.json", "kernel.c", "kernel.d", "kernel.o", "main.c", "notes.dia"}


def test_two_builds_give_the_same_object(shell):
    for name in ("one.o", "two.o"):
        shell.run("pcc", *THREAD, "-O2", "-g", "-c", "kernel.c", "-o", name)
    assert is_threaded(shell, "one.o")
    assert shell.read("one.o") == shell.read("two.o")


def test_a_precompiled_header_still_applies(shell):
    shell.write("types.h", "typedef unsigned cell;\n")
    shell.write("kernel.c", KERNEL.replace("unsigned", "cell"))
    shell.run("pcc", *THREAD, "-xc-header", "types.h", "-o", "types.h.pch")
    assert shell.run("pcc", *THREAD, "-include", "types.h", "-c", "kernel.c").stderr == ""
    assert is_threaded(shell, "kernel.o")


@pytest.mark.parametrize(
    "name",
    ["a b/c;d.c", 'it\'s "so" $x\\y.c', "größe/日本.c", os.fsdecode(b"caf\xe9.c"), "./-k{0}%s=,.c"],
)
def test_odd_paths(shell, tmp_path, name):
    shell.write(name, KERNEL)
    scratch = tmp_path / "odd; 'temp' =dir"
    scratch.mkdir()
    done = shell.run("pcc", *THREAD, REPORT, name, "main.c", "-o", "my prog", TMPDIR=str(scratch))
    assert done.stderr == ""
    assert_threaded_and_right(shell, "my prog")
    assert shell.loops()[0]["file"] == name


@pytest.mark.parametrize(
    "arguments",
    [
        ["-c", "broken.c"],
        ["-c", "kernel.c", "broken.c"],
        ["-c", "missing.c"],
        ["-c", "kernel.c", "--no-such-option"],
        ["-c", "kernel.c", "-o", "no/such/folder.o"],
        ["-c", "kernel.c", "-Wmissing-prototypes", "-Werror"],
        ["kernel.c", "-lmissing"],
    ],
)
def test_an_error_is_clangs_message_once_with_its_status(shell, arguments):
    shell.write("broken.c", KERNEL.replace("+ i", "+ undeclared"))
    plain = shell.run("clang", *arguments, status=1)
    assert shell.run("pcc", *THREAD, REPORT, *arguments, status=1).stderr == plain.stderr
    assert not (shell.folder / "report.json").exists()


def test_a_warning_is_clangs_message_once(shell):
    shell.write("kernel.c", KERNEL.replace("a[i] =", "a[i] = 1 +\n 1 << 2 |"))
    plain = shell.run("clang", "-c", "kernel.c")
    assert plain.stderr.count("warning:") == 1
    assert shell.run("pcc", *THREAD, "-c", "kernel.c").stderr == plain.stderr
    assert is_threaded(shell, "kernel.o")


@pytest.mark.parametrize(
    ("flag", "complaint"),
    [
        ("-fml-paralelize", "did you mean '-fml-parallelize'?"),
        ("-fml-policy=best", "use one of: model, heuristic, all"),
        ("-fml-report=", "needs a file name"),
        ("-fml-report=no/where.json", "there is no folder no"),
        ("-fml-report=kernel.c", "would overwrite kernel.c"),
    ],
)
def test_a_bad_flag_of_ours_is_one_line(shell, flag, complaint):
    (line,) = shell.run("pcc", *THREAD, flag, "-c", "kernel.c", status=1).stderr.splitlines()
    assert line.startswith("pcc: error: ")
    assert complaint in line
    assert shell.read("kernel.c") == KERNEL.encode()


@pytest.mark.parametrize(
    ("flags", "variables", "code", "cause"),
    [
        ([], {"PCC_TIME_LIMIT": "0.00001"}, "internal-failure", "PCC_TIME_LIMIT"),
        (["--target=aarch64-linux-gnu"], {}, "unsupported-build", "aarch64"),
        (["-finstrument-functions"], {}, "unsupported-build", "-finstrument-functions"),
        (["-fsanitize=memory,null"], {}, "unsupported-build", "-fsanitize=memory"),
    ],
)
def test_giving_up_leaves_clangs_object_and_says_so_once(shell, flags, variables, code, cause):
    shell.write("kernel.c", KERNEL + KERNEL.replace("fill", "refill"))
    shell.run("clang", *flags, "-c", "kernel.c", "-o", "plain.o")
    done = shell.run("pcc", *THREAD, REPORT, *flags, "-c", "kernel.c", **variables)
    (line,) = done.stderr.splitlines()
    assert line.startswith("pcc: note: kernel.c is built without threads: ")
    assert cause in line
    assert_same_but_for_record(shell, "kernel.o", "plain.o")
    assert [loop["reason"]["code"] for loop in shell.loops()] == [code, code]


def test_source_on_standard_input_builds_without_threads(shell):
    done = shell.run("pcc", *THREAD, "-xc", "-", "main.c", stdin=KERNEL)
    assert done.stderr.count("<stdin> is built without threads") == 1
    assert shell.run("./a.out").stdout == HASH


def test_the_report_has_every_loop_outside_system_headers(shell):
    shell.write("system/library.h", KERNEL.replace("fill", "theirs"))
    shell.write("sum.h", SUM)
    shell.write("all.c", KERNEL + '#include <library.h>\n#include "sum.h"\n')
    shell.run("pcc", "-fml-parallelize", REPORT, "-isystem", "system", "-c", "all.c")
    assert json.loads(shell.read("report.json"))["version"] == 1
    fill, total = shell.loops()
    place = {"file": "all.c", "line": 2, "column": 3, "function": "fill"}
    assert fill.items() >= {**place, "verdict": "guarded", "decision": "parallel"}.items()
    assert fill["pragma"].startswith("omp parallel for")
    assert fill["reason"] is None
    assert (total["file"], total["line"], total["pragma"]) == ("./sum.h", 3, None)
    assert total["reason"]["code"] == "ordered-reduction"
    assert "'total'" in total["reason"]["message"]


def test_a_report_alone_changes_no_code(shell):
    shell.run("clang", "-c", "kernel.c", "-o", "plain.o")
    shell.run("pcc", REPORT, "-fml-policy=all", "-c", "kernel.c")
    assert shell.read("kernel.o") == shell.read("plain.o")
    (loop,) = shell.loops()
    assert (loop["verdict"], loop["reason"]["code"]) == ("guarded", "not-requested")


@pytest.mark.parametrize(
    ("flags", "is_reordered"),
    [
        (["-fml-fp-reductions"], True),
        (["-ffast-math"], True),
        (["-ffast-math", "-fno-fast-math"], False),
        (["-ffast-math", "-fno-ml-fp-reductions"], False),
    ],
)
def test_which_flags_let_a_sum_be_reordered(shell, flags, is_reordered):
    shell.write("sum.c", SUM)
    shell.run("pcc", *THREAD, REPORT, *flags, "-c", "sum.c")
    (loop,) = shell.loops()
    assert ("reduction(+: total)" in (loop["pragma"] or "")) == is_reordered


def test_remarks_are_in_clangs_format_and_only_on_request(shell):
    shell.write("two.c", KERNEL + SUM)

    def remarks(*flags):
        return shell.run("pcc", "-fml-parallelize", *flags, "-c", "two.c").stderr.splitlines()

    (threaded,) = remarks("-Rpass=ml-parallelize")
    assert threaded.startswith("two.c:2:3: remark: loop threaded behind a run-time check: omp ")
    assert threaded.endswith(" [-Rpass=ml-parallelize]")
    missed, place, remedy, nor = remarks("-Rpass-missed=ml-.*")
    assert missed == (
        "two.c:7:3: remark: loop kept serial: threads would reorder the floating-point "
        "operations on 'total' [ordered-reduction] [-Rpass-missed=ml-parallelize]"
    )
    assert re.fullmatch(r"two.c:8:\d+: note: 'total' accumulates here", place)
    assert remedy.endswith("-fml-fp-reductions; that is enough to get threads")
    assert nor.startswith("two.c:7:3: note: nor is it threaded with its effects in order: ")
    assert remarks("-Rpass=other") == []


def test_a_compile_imports_only_what_it_needs(shell):
    def imports(*flags):
        variables = {"PYTHONPROFILEIMPORTTIME": "1", "PCC_DEBUG": "1", "TMPDIR": str(shell.folder)}
        log = shell.run(*PYTHON_PCC, *flags, "-c", "kernel.c", **variables)
        return set(re.findall(r"^import time:.*\| +([\w.]+)$", log.stderr, re.MULTILINE))

    default = imports("-fml-parallelize", f"-fml-weights={SHIPPED}")
    assert {"irgraph._native", "onnxruntime"} <= default
    assert not default & {"torch", "torch_geometric", "networkx", "typer"}
    assert not imports() & {"irgraph._native", "numpy"}


@pytest.mark.parametrize(
    "source",
    [
        "int next(int x) { return x + 1; }",
        SUM,
        KERNEL.replace("< n", "< 9"),
        "double a[64]; void f(int n) { for (int i = 0; i < n; i++) a[i] *= 2; }",
        "double a[8][8]; void f(int n) { for (int i = 1; i < n; i++)"
        " for (int j = 1; j < n; j++) a[i][j] = a[i - 1][j] + a[i][j - 1]; }",
    ],
)
def test_a_file_with_no_candidate_loop_never_loads_the_planner(shell, source):
    shell.write("kernel.c", source)
    start = (sys.executable, "-X", "importtime", "-c", "import irgraph.driver.main as m; m.pcc()")
    log = shell.run(*start, "-fml-parallelize", "-c", "kernel.c").stderr.partition("| site\n")[2]
    assert "irgraph.driver.handover" in log
    assert not re.search(r"irgraph\.(compiler|facts)| (re|typing|pathlib|enum|subprocess)\n", log)


def test_the_plain_compile_hands_over_what_a_compile_for_analysis_would(shell):
    def analysed(*flags):
        source = Path(__file__).parents[2] / "cases" / "wins" / "template_function.cpp"
        command = ("pcc", REPORT, "-fml-policy=all", "-O1", "-c", source, *flags)
        log = shell.run(*command, PCC_DEBUG="1", TMPDIR=".").stderr
        (bitcode,) = (shell.folder / log.split()[-1]).rglob("analysis.bc")
        ir = shell.run("llvm-dis", "-o", "-", bitcode).stdout
        code = re.findall(r"^(?:define|  [%\w]).*", re.sub(r"[!#]\d+", "", ir), re.MULTILINE)
        loops = json.loads(bitcode.with_name("sites.json").read_bytes())["loops"]
        return "(in clang)" in log, sorted(code), [it.get("variables") for it in loops]

    beside, apart = analysed(), analysed("-MJ", "entry.json")
    assert (beside[0], apart[0]) == (True, False)
    assert beside[1:] == apart[1:]
    assert b"pcc-sites" not in shell.read("entry.json")


def test_the_report_lists_private_copies(shell):
    shell.write(
        "a.c", "int n[256]; void f(unsigned char *restrict c, int m) { while (m--) n[c[m]]++; }"
    )
    shell.run("pcc", *THREAD, REPORT, "-c", "a.c")
    copy = {"variable": "n", "kind": "reduction", "bytes": 1024, "per": "thread"}
    assert shell.loops()[0]["copies"] == [copy]
