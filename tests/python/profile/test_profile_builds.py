"""The command lines that `-fml-profile-generate` must suit."""

import sys
from pathlib import Path

import pytest

from tests.python.profile.profiled import GENERATE, PROGRAMS, carried, named_loops

LIBRARY = PROGRAMS / "library.c"
MAIN = """\
long sum, squares[100000];
void add_to(long *, long);
int main(void) {
  for (int i = 0; i < 10; ++i) add_to(&sum, i); // @calls
  for (int i = 0; i < 100000; ++i) squares[i] = (long)i * i; // @proved
  return sum != 45;
}
"""


@pytest.fixture(autouse=True)
def source(shell):
    shell.write("main.c", MAIN)


def check(shell):
    shell.run("./a.out")
    loops = named_loops(shell, "main.c")
    assert (carried(loops["calls"]), loops["calls"].unseen) == (
        {("raw", "sum"), ("waw", "sum")},
        (),
    )
    assert loops["proved"].iterations == 100000


@pytest.mark.parametrize(
    "flags",
    [
        "-Os -static -g0",
        "-O2 -flto=thin -gline-tables-only",
        "-Og -pipe",
        "-O2 -fml-parallelize -fml-policy=all -fml-report=report.json",
    ],
)
def test_one_line(shell, flags):
    assert shell.run("pcc", *flags.split(), "-Werror", GENERATE, "main.c", LIBRARY).stderr == ""
    check(shell)


@pytest.mark.parametrize("link_flags", [[], [GENERATE], ["-fml-parallelize"]])
def test_separate_compile_and_link(shell, link_flags):
    shell.run("pcc", "-c", "-Werror", GENERATE, "main.c", LIBRARY)
    shell.run("llvm-ar", "rc", "libparts.a", "library.o")
    shell.run("pcc", "-Werror", *link_flags, "main.o", "-L.", "-lparts")
    check(shell)


def test_shared_library(shell):
    shell.run("pcc", "-shared", "-fPIC", GENERATE, LIBRARY, "-o", "libparts.so")
    shell.run("pcc", GENERATE, "main.c", "./libparts.so")
    check(shell)


def test_a_library_that_a_plain_program_loads_and_unloads(shell):
    shell.run("pcc", "-shared", "-fPIC", GENERATE, "-Dmain=work", "main.c", LIBRARY, "-o", "it.so")
    shell.write(
        "host.c",
        """#include <dlfcn.h>
        #include <unistd.h>
        int main(void) {
          void *it = dlopen("./it.so", RTLD_NOW);
          return ((int (*)(void))dlsym(it, "work"))() || dlclose(it) || chdir("/");
        }""",
    )
    shell.run("clang", "host.c")
    shell.run("./a.out")
    assert named_loops(shell, "main.c", ["-Dmain=work"])["calls"].callees == ("add_to",)


def test_a_resolver_and_its_callees_run_before_the_profiler_starts(shell):
    shell.write(
        "chosen.c",
        """static int plain(void) { return 0; }
        static int has_feature(void) { return 1; }
        static void *resolve(void) { return has_feature() ? plain : 0; }
        int chosen(void) __attribute__((ifunc("resolve")));
        int (*kept)(void) = chosen;""",
    )
    shell.run("pcc", "-static", GENERATE, "main.c", "chosen.c", LIBRARY)
    check(shell)


def test_commands_that_link_nothing(shell):
    shell.write("header.h", "int f(void);")
    shell.write("code.s", "nop\n")
    for arguments in ("-v", "header.h -o header.pch", "-E main.c", "-c code.s", "-S main.c"):
        shell.run("pcc", GENERATE, *arguments.split())


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("-fml-profile-generate", "needs a folder"),
        ("-fml-profile-use=", "needs a folder"),
        ("-fml-profile-generate=main.c", "it is not a folder"),
        ("-fml-profile-generat=out", "did you mean '-fml-profile-generate=out'"),
        (f"{GENERATE} --target=aarch64-linux-gnu", "does not support the target"),
    ],
)
def test_bad_flags(shell, flags, complaint):
    assert complaint in shell.run("pcc", "-c", *flags.split(), "main.c", status=1).stderr


def test_the_overhead_harness_checks_the_output(shell):
    harness = Path(__file__).parents[3] / "benchmarks" / "profile_overhead.py"
    build = f"{{cc}} {{program}} '{LIBRARY}' -o {{exe}}"
    done = shell.run(
        sys.executable, harness, "--build", build, "--expect", "ok", "main.c", status=1
    )
    assert "does not match --expect" in done.stderr
