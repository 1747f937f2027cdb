"""pcc as a launcher and under ccache, and the files that the commands of a build share."""

import json
import re
import shutil

import pytest
from irgraph.support import toolchain

from tests.conftest import SCRIPTS
from tests.objects import assert_same_but_for_record
from tests.toy_program import KERNEL, MAIN, THREAD, is_threaded

# Runs a real compiler with one more argument, as Buildroot's and Cray's wrappers do.
WRAPPER = """\
#include <unistd.h>
int main(int count, char **words) {
  char *command[99] = {KEEPS_NAME ? words[0] : REAL, MORE};
  for (int i = 1; i < count; i++)
    command[i + 1] = words[i];
  execv(REAL, command);
}
"""
GCC = shutil.which("gcc")


@pytest.fixture(autouse=True)
def sources(shell, monkeypatch):
    shell.write("kernel.c", KERNEL)
    shell.write("main.c", MAIN)
    shell.run("touch", "-d", "yesterday", "kernel.c", "main.c")
    monkeypatch.setenv("CCACHE_DIR", str(shell.folder / "cache"))
    monkeypatch.delenv("CCACHE_SLOPPINESS", raising=False)


def assert_runs_itself(shell, compiler):
    shell.run(compiler, "-c", "kernel.c", "-o", "own.o")
    done = shell.run("pcc", *THREAD, compiler, "-c", "kernel.c")
    assert done.stderr.endswith(f"without threads: clang cannot stand in for {compiler}\n")
    assert shell.read("kernel.o") == shell.read("own.o")


@pytest.mark.parametrize("name", ["x86_64-poky-linux-gcc", "gcc", "clang", "pcc", "compile.sh"])
def test_a_script_of_any_name_is_run_once(shell, name):
    shell.write(f"sdk/{name}", '#!/bin/sh\necho "$@" >>calls\n').chmod(0o755)
    assert "cannot stand in" in shell.run("pcc", *THREAD, f"sdk/{name}", "-c", "kernel.c").stderr
    assert shell.read("calls") == b"-c kernel.c\n"


@pytest.mark.parametrize(
    ("name", "real", "more", "keeps_name"),
    [
        ("cc", GCC, "-DX", 0),
        ("gcc", GCC, "--sysroot=/", 1),
        ("clang", toolchain.clang(), "-DX", 0),
        ("build", GCC, "-DX", 0),
    ],
)
def test_a_compiled_wrapper_is_run(shell, name, real, more, keeps_name):
    macros = (f'-DREAL="{real}"', f'-DMORE="{more}"', f"-DKEEPS_NAME={keeps_name}")
    (shell.folder / "sdk/bin").mkdir(parents=True)
    (shell.folder / "sdk/lib").symlink_to("/usr/lib")
    shell.run("clang", *macros, shell.write("wrapper.c", WRAPPER), "-o", f"sdk/bin/{name}")
    assert_runs_itself(shell, f"sdk/bin/{name}")


def test_clang_under_a_targets_name_is_a_cross_compiler(shell):
    for target in ("aarch64-linux-gnu", "x86_64-linux-musl"):
        (link := shell.folder / f"{target}-clang").symlink_to(toolchain.clang())
        assert_runs_itself(shell, link)


def test_a_gcc_with_flags_of_its_own_is_run(shell):
    own = shell.run("gcc", "-print-file-name=").stdout.strip().removeprefix("/usr/")
    shell.write(f"sdk/{own}/specs", shell.run("gcc", "-dumpspecs").stdout)
    (shell.folder / f"sdk/{own}/cc1").symlink_to(f"/usr/{own}/cc1")
    (shell.folder / "sdk/bin").mkdir()
    assert_runs_itself(shell, shutil.copy(GCC, shell.folder / "sdk/bin/x86_64-conda-linux-gnu-cc"))


@pytest.mark.parametrize(
    "compiler", ["cc", GCC, "clang-22", "/usr/lib/ccache/gcc", "ccache gcc", SCRIPTS / "pcc"]
)
def test_clang_stands_in_for_a_plain_compiler(shell, compiler):
    assert shell.run("pcc", *THREAD, *str(compiler).split(), "-c", "kernel.c").stderr == ""
    assert is_threaded(shell, "kernel.o")


def test_an_executable_input_is_not_taken_for_a_compiler(shell):
    shell.run("clang", "-shared", "kernel.c", "-o", "plugin")
    shell.run("clang", "-c", "kernel.c")
    for name in ("plugin", "kernel.o", "kernel.c"):
        (shell.folder / name).chmod(0o755)
        shell.run("pcc", shell.folder / name, "main.c")
    assert "linker command failed" in shell.run("pcc", "./a.out", "main.c", status=1).stderr


def hits(shell):
    stats = shell.run("ccache", "--print-stats").stdout
    return sum(map(int, re.findall(r"^(?:direct|preprocessed)_cache_hit\t(\d+)$", stats, re.M)))


@pytest.mark.parametrize("sloppiness", ["", "time_macros,include_file_ctime"])
@pytest.mark.parametrize("flags", [["-fml-profile-generate=prof"], THREAD])
def test_ccache_gives_no_checkout_anothers_paths(shell, flags, sloppiness):
    for checkout in ("first", "second", "second"):
        (shell.folder / checkout).mkdir(exist_ok=True)
        shutil.copy2(shell.folder / "kernel.c", shell.folder / checkout)
        command = ("env", "-C", checkout, "ccache", "pcc", *flags, "-c", "kernel.c")
        shell.run(*command, CCACHE_SLOPPINESS=sloppiness)
    assert b"/first" not in shell.read("second/kernel.o")
    assert hits(shell) == (2 if flags == THREAD else 1)


@pytest.mark.parametrize(
    "limit", ["PCC_TIME_LIMIT=0.00001", "PCC_MEMORY_LIMIT=1", "prlimit --nofile=9"]
)
def test_ccache_keeps_no_object_that_fell_back(shell, limit):
    command = ("ccache", "pcc", *THREAD, "-MD", "-c", "kernel.c")
    shell.run("clang", "-c", "kernel.c", "-o", "plain.o")
    shell.write("kernel.o", "stale")
    assert shell.run("env", *limit.split(), *command).stderr.count("without threads") == 1
    assert_same_but_for_record(shell, "kernel.o", "plain.o")
    for count in (0, 1):
        assert shell.run(*command).stderr == ""
        assert (is_threaded(shell, "kernel.o"), hits(shell)) == (True, count)


@pytest.mark.parametrize(
    "setting",
    [
        "set(CMAKE_C_COMPILER_LAUNCHER ccache)",
        "set(CMAKE_C_COMPILER_LAUNCHER env CCACHE_COMPRESS=1 /usr/bin/ccache)",
        "set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE ccache)",
    ],
)
def test_a_parallelized_target_keeps_its_ccache(shell, setting):
    shell.write(
        "CMakeLists.txt",
        f"cmake_minimum_required(VERSION 3.21)\nproject(toy C)\n{setting}\n"
        "find_package(irgraph REQUIRED)\nadd_library(toy kernel.c)\n"
        "irgraph_parallelize(toy -fml-policy=all)\n",
    )
    folder = toolchain.library("cmake")
    shell.run("cmake", "-B", "build", "-G", "Ninja", f"-Dirgraph_DIR={folder}")
    for count in (0, 1):
        shell.run("cmake", "--build", "build", "--clean-first")
        assert is_threaded(shell, "build/CMakeFiles/toy.dir/kernel.c.o")
        assert hits(shell) == count


def test_a_report_gathers_the_sources_of_any_tool(shell):
    shell.write("report.json", "")
    shell.write(
        "build.ninja",
        "rule cc\n command = pcc -fml-report=report.json -c $in\n"
        "build kernel.o: cc kernel.c\nbuild main.o: cc main.c\n",
    )
    shell.run("ninja")
    assert [loop["function"] for loop in shell.loops()] == ["fill", "main"]
    shell.write("kernel.c", KERNEL.replace("fill", "edited"))
    shell.run("pcc", "-fml-report=report.json", "-c", "kernel.c")
    assert [loop["function"] for loop in shell.loops()] == ["edited", "main"]


@pytest.mark.parametrize(
    "text", [MAIN, b"\xff\0", "[]", '{"loops": []}', '{"version": 99, "sources": {}, "loops": []}']
)
def test_a_report_replaces_no_other_file(shell, text):
    before = shell.write("other", text).read_bytes()
    done = shell.run("pcc", "-fml-report=other", "-c", "kernel.c", status=1)
    assert done.stderr.startswith("pcc: error: cannot write the report to other: it ")
    assert shell.read("other") == before


def test_a_report_on_standard_output_is_added_to_a_log(shell):
    shell.write("log", "earlier\n")
    shell.run("sh", "-c", "pcc -fml-report=/dev/stdout -c kernel.c >>log")
    assert json.loads(shell.read("log").removeprefix(b"earlier\n"))["loops"]
    assert shell.read("log").startswith(b"earlier\n")


@pytest.mark.parametrize("tool", ["make", "ninja"])
def test_a_changed_or_deleted_tuning_file_recompiles(shell, tool):
    def compiles():
        return "kernel.c" in shell.run(tool).stdout

    shell.write("my src/kernel.c", KERNEL)
    tuning = shell.write("my src/pcc-tuning.json", '{"version": 1, "loops": {}}')
    command = "pcc -fml-parallelize -MD -c 'my src/kernel.c'"
    shell.write("Makefile", f"kernel.o:\n\t{command}\n-include kernel.d\n")
    rule = f"rule cc\n command = {command}\n depfile = kernel.d\n deps = gcc\n"
    shell.write("build.ninja", f"{rule}build kernel.o: cc\n")
    assert [compiles(), compiles()] == [True, False]
    tuning.touch()
    assert compiles()
    tuning.unlink()
    assert [compiles(), compiles()] == [True, False]
