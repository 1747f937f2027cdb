"""Every link that clang accepts succeeds, however a threaded object reaches it."""

import re
from pathlib import Path

import pytest
from irgraph.support import toolchain

from tests.conftest import Shell
from tests.toy_program import HASH, KERNEL, MAIN, THREAD

BARE = """\
static unsigned a[900][900], b[900][900], copy[900][900];
__attribute__((noinline)) void mirror(unsigned *to, const unsigned *from, long n) {
  for (long i = 0; i < n; i++)
    to[i] = from[i];
}
__attribute__((force_align_arg_pointer)) void _start(void) {
  for (int j = 0; j < 900; j++)
    for (int i = 0; i < 900; i++)
      a[i][j] = b[i][j] + i * j;
  mirror(copy[0], a[0], 900);
  __asm__ volatile("syscall" : : "a"(231), "D"(a[5][7] + copy[0][3]) : "memory");
}
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("linking"))
    shell.write("kernel.c", KERNEL)
    shell.write("main.c", MAIN)
    shell.write("bare.c", BARE)
    shell.write("root/inner/libscript.so", '/* by name */ GROUP ( "hidden.obj" )')
    shell.write("search.ld", "SEARCH_DIR(root/inner) INPUT(-lkernel)")
    shell.write("outer.ld", "INCLUDE search.ld")
    shell.write("link.cfg", "-Lroot/inner -lkernel")
    shell.run("pcc", *THREAD, "-O2", "-fPIC", "-c", "kernel.c", "-o", "root/inner/hidden.obj")
    shell.run("pcc", *THREAD, "-O2", "-fPIC", "-c", "bare.c")
    shell.run("clang", "-c", "main.c")
    shell.run("ar", "rc", "root/inner/libkernel.a", "root/inner/hidden.obj")
    return shell


def assert_right_on_threads(shell, program):
    done = shell.run(program, OMP_NUM_THREADS="2", PCC_STATS="1")
    assert done.stdout == HASH
    assert "1 entries, 1 threaded" in done.stderr


@pytest.mark.parametrize(
    "words",
    [
        "-Xlinker -E -Xlinker -S root/inner/hidden.obj",
        "-Xlinker -L -Xlinker root/inner -Xlinker -l -Xlinker kernel",
        "-Wl,--library-path=root/inner,--library=kernel",
        "--library-directory=root/inner -l:hidden.obj",
        "--for-linker=root/inner/libkernel.a",
        "-L root/inner -lscript",
        "search.ld",
        "-Wl,outer.ld",
        "--config=./link.cfg -Wl,-u,fill",
        "-fuse-ld=gold root/inner/hidden.obj",
        "-static root/inner/hidden.obj",
        "-static-pie -Wl,--gc-sections root/inner/hidden.obj",
        "-nodefaultlibs root/inner/hidden.obj -Wl,--as-needed -lc",
    ],
)
def test_a_threaded_object_is_found(built, words):
    built.run("pcc", "main.o", *words.split(), "-o", "found")
    assert_right_on_threads(built, "./found")


@pytest.mark.parametrize("partial", ["-r", "-nostdlib -no-pie -Wl,--relocatable"])
def test_partial_links_leave_the_library_to_the_last(built, partial):
    built.run("pcc", *THREAD, *partial.split(), "kernel.c", "-o", "one.o")
    built.run("pcc", *partial.split(), "one.o", "main.o", "-o", "two.o")
    assert "__pcc_open" in built.run("nm", "-u", "two.o").stdout
    built.run("pcc", "two.o", "-o", "joined")
    assert_right_on_threads(built, "./joined")


@pytest.mark.parametrize(
    "words", ["-nostdlib", "-nostdlib -static", "-nostartfiles -static", "-nostartfiles"]
)
def test_a_program_with_its_own_start_runs(built, words):
    assert b"__pcc_" in built.read("bare.o")
    built.run("pcc", "bare.o", *words.split(), "-o", "bare")
    built.run("./bare", status=35)


def test_a_library_without_libc_has_no_undefined_symbol(built):
    built.run("pcc", "-shared", "-nostdlib", "-Wl,-z,defs", "bare.o", "-o", "bare.so")
    assert built.run("nm", "-Du", "bare.so").stdout == ""


def test_the_library_for_links_without_libc_has_all_that_generated_code_calls(built):
    kinds = ("region", "nest", "offload", "ordered")
    headers = "".join(toolchain.library(f"pcc_{name}.h").read_text() for name in kinds)
    headers += (Path(__file__).parents[3] / "cpp/runtime/tasks/pcc_tasks.h").read_text()
    whole, serial = (
        set(re.findall(r" T (__pcc_\w+)", built.run("nm", toolchain.library(name)).stdout))
        for name in ("libpcc-runtime.a", "libpcc-serial.a")
    )
    # The passes call this one from the ELF readers' own header.
    assert serial == whole & {"__pcc_is_glibcs", *re.findall(r"(__pcc_\w+)\(", headers)}


def test_cxx_without_exceptions_still_links_as_c(shell):
    helper = "static unsigned triple(unsigned x) { return x * 3; }\n"
    shell.write("kernel.cpp", f'{helper}extern "C" {KERNEL.replace("b[i] * 3", "triple(b[i])")}')
    shell.write("main.c", MAIN)
    shell.run("pcc", *THREAD, "-c", "kernel.cpp")
    shell.run("pcc", "main.c", "kernel.o")
    assert_right_on_threads(shell, "./a.out")


def test_the_library_is_in_reach_beside_an_array_of_3_gb(built):
    built.write("huge.c", "char huge[3L << 30];")
    built.run("clang", "-c", "huge.c")
    built.run("pcc", "main.o", "root/inner/hidden.obj", "huge.o", "-o", "huge")
    assert_right_on_threads(built, "./huge")


def test_a_static_program_may_have_gccs_openmp_too(built):
    built.write("gnu.c", "#include <omp.h>\nint most(void) { return omp_get_max_threads(); }")
    built.run("gcc", "-fopenmp", "-c", "gnu.c")
    built.run("pcc", "-static", "main.o", "gnu.o", "root/inner/hidden.obj", "-lgomp", "-o", "both")
    assert_right_on_threads(built, "./both")
