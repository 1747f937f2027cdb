"""pcc under make, autotools, Meson, setuptools, mpicc and ccache, and beside other compilers."""

import json
import re
import sys

import pytest
from irgraph.models.weights import SHIPPED
from irgraph.support import toolchain
from irgraph.training.ablations import IN_CHECKOUT

from tests.toy_program import HASH, KERNEL, MAIN, THREAD, assert_threaded_and_right, is_threaded

FLAGS = " ".join(["-O2", *THREAD])
EXTENSION = """\
#include <Python.h>
void fill(unsigned *a, const unsigned *b, int n);
static PyObject *last(PyObject *self, PyObject *none) {
  static unsigned a[1000], b[1000];
  fill(a, b, 1000);
  return PyLong_FromLong(a[999]);
}
static PyMethodDef methods[] = {{"last", last, METH_NOARGS}, {0}};
static PyModuleDef toy = {PyModuleDef_HEAD_INIT, "toy", 0, -1, methods};
PyMODINIT_FUNC PyInit_toy(void) { return PyModule_Create(&toy); }
"""
# Each runs on a team, and ends by printing how many threads the process has.
COUNTING_MAIN = MAIN.replace("int main(void) {", "void others(void);\nint main(void) {").replace(
    "hash);\n",
    'hash);\n  others();\n  char line[99];\n  FILE *status = fopen("/proc/self/status", "r");\n'
    "  while (fgets(line, 99, status))\n    fputs(line, stderr);\n",
)
OTHERS = {
    "gcc": (
        "others.c",
        "void others(void) {\n  static int sum;\n#pragma omp parallel\n#pragma omp atomic\n"
        "  sum++;\n  if (sum != 2) __builtin_abort();\n}\n",
        ["-lgomp"],
    ),
    "gfortran": (
        "others.f90",
        "subroutine others() bind(c)\n  use omp_lib\n  integer :: n\n  n = 0\n"
        "!$omp parallel reduction(+:n)\n  n = n + omp_get_thread_num() + 1\n!$omp end parallel\n"
        "  if (n /= 3) error stop\nend\n",
        ["-lgfortran", "-lgomp"],
    ),
    "blas": (
        "others.c",
        "#include <cblas.h>\nvoid others(void) {\n  static double a[90000], b[90000];\n"
        "  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, 300, 300, 300, 1, a, 300, a, 300,"
        " 0, b, 300);\n}\n",
        ["-L/usr/lib/x86_64-linux-gnu/openblas-openmp", "-lopenblas",
         "-Wl,-rpath,/usr/lib/x86_64-linux-gnu/openblas-openmp"],
    ),
}  # fmt: skip


@pytest.fixture(autouse=True)
def sources(shell):
    shell.write("kernel.c", KERNEL)
    shell.write("main.c", MAIN)


def test_parallel_make_gathers_one_report(shell):
    names = [f"copy{number}" for number in range(4)]
    for name in names:
        shell.write(f"{name}.c", KERNEL.replace("fill", name))
    shell.write("Makefile", f"main: main.o kernel.o {' '.join(f'{each}.o' for each in names)}\n")
    make = ("make", "-j6", "CC=pcc", f"CFLAGS={FLAGS} -fml-report=report.json")
    shell.run(*make)
    assert_threaded_and_right(shell, "main")
    assert [loop["function"] for loop in shell.loops()] == [*names, "fill", "main"]

    shell.write("copy0.c", "\n" + KERNEL.replace("fill", "edited"))
    (shell.folder / "copy1.c").unlink()
    shell.run(*make, "copy0.o")
    assert [loop["function"] for loop in shell.loops()] == ["edited", *names[2:], "fill", "main"]


def test_a_folder_gets_a_report_for_each_source(shell):
    shell.write("other/kernel.c", KERNEL.replace("fill", "namesake"))
    (shell.folder / "reports").mkdir()
    shell.run("pcc", *THREAD, "-fml-report=reports", "kernel.c", "other/kernel.c", "main.c")
    reports = [json.loads(path.read_bytes()) for path in (shell.folder / "reports").iterdir()]
    assert sorted(each["loops"][0]["function"] for each in reports) == ["fill", "main", "namesake"]


def test_autoconf_with_libtool(shell):
    shell.write(
        "configure.ac",
        "AC_INIT([toy], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\nLT_INIT\n"
        "AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
    )
    shell.write(
        "Makefile.am",
        "lib_LTLIBRARIES = libtoy.la\nlibtoy_la_SOURCES = kernel.c\nbin_PROGRAMS = main whole\n"
        "main_LDADD = libtoy.la\nwhole_SOURCES = main.c\nwhole_LDADD = libtoy.la\n"
        "whole_LDFLAGS = -static-libtool-libs\n",
    )
    shell.run("autoreconf", "-i")
    shell.run("./configure", "CC=pcc", f"CFLAGS={FLAGS}", f"--prefix={shell.folder}/installed")
    shell.run("make", "install")
    assert is_threaded(shell, "installed/lib/libtoy.so")
    assert shell.run("installed/bin/main").stdout == HASH
    assert_threaded_and_right(shell, "installed/bin/whole")


def test_meson(shell):
    shell.write(
        "meson.build",
        "project('toy', 'c', default_options: ['warning_level=3', 'werror=true'])\n"
        "cc = meson.get_compiler('c')\n"
        "assert(cc.has_function('puts') and cc.has_argument('-Wshadow'))\n"
        "both = both_libraries('toy', 'kernel.c')\n"
        "executable('main', 'main.c', link_with: both.get_static_lib())\n",
    )
    shell.run("meson", "setup", "build", CC="pcc", CFLAGS=FLAGS)
    shell.run("ninja", "-C", "build")
    assert is_threaded(shell, "build/libtoy.so")
    assert_threaded_and_right(shell, "build/main")


def test_a_setuptools_extension(shell):
    shell.write("toy.c", EXTENSION)
    shell.write(
        "setup.py",
        "from setuptools import Extension, setup\n"
        "setup(name='toy', ext_modules=[Extension('toy', ['toy.c', 'kernel.c'])])\n",
    )
    shell.run(sys.executable, "setup.py", "build_ext", "--inplace", CC="pcc", CFLAGS=FLAGS)
    done = shell.run(sys.executable, "-c", "import toy; print(toy.last())", PCC_STATS="1")
    assert done.stdout == "999\n"
    assert "kernel.c:2: 1 entries" in done.stderr


def test_mpicc(shell):
    shell.write(
        "main.c",
        "#include <mpi.h>\n"
        + MAIN.replace("  fill(a", "  MPI_Init(0, 0);\n  fill(a").replace(
            "hash);\n", "hash);\n  MPI_Finalize();\n"
        ),
    )
    shell.run("mpicc", *THREAD, "-c", "kernel.c", OMPI_CC="pcc")
    shell.run("mpicc", "main.c", "kernel.o", OMPI_CC="pcc")
    assert is_threaded(shell, "a.out")
    local = ("--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader")
    assert shell.run("mpirun", *local, "-n", "2", "./a.out").stdout == HASH * 2


@pytest.mark.parametrize("other", OTHERS)
def test_other_compilers_code_keeps_its_openmp(shell, other):
    name, source, libraries = OTHERS[other]
    shell.write(name, source)
    shell.write("main.c", COUNTING_MAIN)
    shell.run("gcc", "-fopenmp", "-c", name, "-o", "others.o")
    shell.run("pcc", *THREAD, "-c", "kernel.c")
    shell.run("pcc", "main.c", "others.o", "kernel.o", *libraries)
    done = shell.run("./a.out", OMP_NUM_THREADS="2", LD_DEBUG="bindings")
    assert done.stdout == HASH
    assert re.search(r"^Threads:\s+3$", done.stderr, re.MULTILINE)
    served = re.findall(r" to \S*/(lib\w+)\.so\S* .*`GOMP_parallel'", done.stderr)
    assert set(served) == {"libgomp"}


def test_a_program_needs_no_library_that_clangs_does_not(shell):
    shell.run("pcc", *THREAD, "main.c", "kernel.c")
    dynamic = shell.run("llvm-readelf", "-d", "a.out").stdout
    assert set(re.findall(r"Shared library: \[(lib\w+)", dynamic)) == {"libc"}
    assert "runpath" not in dynamic
    assert shell.run("env", "-i", "./a.out").stdout == HASH


def test_ccache_misses_when_any_input_changes(shell, monkeypatch):
    monkeypatch.delenv("CCACHE_SLOPPINESS", raising=False)

    def hits(*flags):
        shell.run("ccache", "-z", CCACHE_DIR="cache")
        command = ("pcc", "-fml-parallelize", "-fml-policy=heuristic", *flags, "-c", "kernel.c")
        assert shell.run("ccache", *command, CCACHE_DIR="cache").stderr == ""
        stats = shell.run("ccache", "--print-stats", CCACHE_DIR="cache").stdout
        return re.search(r"^(direct|preprocessed)_cache_hit\t1$", stats, re.MULTILINE) is not None

    files = ("-fml-machine=machine.json", "-fml-weights=own.onnx")
    shell.write("machine.json", "{}")
    shell.write("own.onnx", SHIPPED.read_bytes())
    shell.run("touch", "-d", "yesterday", "kernel.c", "machine.json", "own.onnx")
    assert [hits(*files), hits(*files)] == [False, True]
    assert is_threaded(shell, "kernel.o")
    for name, text in (
        ("machine.json", '{"cores": 64}'),
        ("own.onnx", (IN_CHECKOUT / "ranker.neither.onnx").read_bytes()),
        ("pcc-tuning.json", '{"version": 1, "loops": {}}'),
    ):
        shell.write(name, text)
        assert not hits(*files), name
    assert hits(*files)
    assert [hits("-fml-report=report.json") for _ in range(2)] == [False, False]


def test_a_sloppy_ccache_still_gives_a_report(shell):
    shell.run("touch", "-d", "yesterday", "kernel.c")
    command = ("ccache", "pcc", *THREAD, "-fml-report=report.json", "-c", "kernel.c")
    for _ in range(2):
        shell.run(*command, CCACHE_DIR="cache", CCACHE_SLOPPINESS="time_macros,include_file_mtime")
        (shell.folder / "report.json").unlink()


def test_ccache_hears_of_the_installation_and_of_profiles(shell, monkeypatch):
    import irgraph
    from irgraph.driver.ccache import fingerprint
    from irgraph.invocation.options import parse_options

    monkeypatch.setattr(irgraph, "__path__", [*irgraph.__path__, str(shell.folder / "package")])
    options = parse_options(["-fml-parallelize"])
    seen = [fingerprint(options)]
    assert fingerprint(options) == seen[0]
    for name in ("lib/plugin.so", "models/ranker.onnx"):
        for text in ("old", "newer"):
            shell.write(f"package/{name}", text)
            seen.append(fingerprint(options))
    seen += [fingerprint(options.changed(profile_use=shell.folder)) for _ in range(2)]
    assert len(set(seen)) == len(seen)


@pytest.mark.parametrize("word", ["kernel.os", "-Wl,@objects"])
def test_threaded_objects_are_found_under_any_name(shell, word):
    shell.run("pcc", *THREAD, "-c", "kernel.c", "-o", "kernel.os")
    shell.write("objects", "kernel.os")
    shell.run("pcc", "main.c", word)
    assert_threaded_and_right(shell, "a.out")


def test_gfortran_links_with_the_documented_line(shell):
    shell.run("pcc", *THREAD, "-c", "kernel.c", "main.c")
    folder, llvm = shell.run("irgraph", "cmake-dir").stdout.strip(), toolchain.llvm_prefix()
    libraries = (f"{folder}/../libpcc-runtime.a", f"{llvm}/lib/libomp.so", f"-Wl,-rpath,{llvm}/lib")
    shell.run("gfortran", "main.o", "kernel.o", *libraries)
    assert_threaded_and_right(shell, "a.out")


@pytest.mark.parametrize("name", ["aarch64-linux-gnu-gcc-12", "musl-gcc", "mpicxx", "icx"])
def test_a_launcher_runs_a_compiler_that_clang_cannot_replace(shell, name):
    compiler = shell.write(f"bin/{name}", '#!/bin/sh\necho "$@"\n')
    compiler.chmod(0o755)
    done = shell.run("pcc", *THREAD, compiler, "-c", "kernel.c")
    assert done.stdout == "-c kernel.c\n"
    assert done.stderr.count("without threads") == 1
    assert shell.run("pcc", compiler, "kernel.o").stderr == ""
