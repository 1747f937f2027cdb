"""`-fml-offload` on the host offload device, which has memory of its own just as a GPU does."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest
from irgraph.support import toolchain

from tests.conftest import Shell
from tests.fuzz.affine.comparison import PCC, Setting, compare

PROGRAMS = Path(__file__).with_name("offload")
HEAT = Path(__file__).parents[3] / "examples" / "offload_heat.c"
DEVICE = "-fopenmp-targets=x86_64-pc-linux-gnu"
OFFLOAD = ("-fml-parallelize", "-fml-offload", "-fml-report=report.json")
ALWAYS = (*OFFLOAD, "-fml-policy=all", DEVICE)
OFFLOADED = {"shifted", "product", "relax", "interior", "backwards", "eliminate", "roots", "bytes"}
OFFLOADED |= {"known_factors"}

SCALE = """
__attribute__((noinline)) void scale(int n, double *a, double x) {
  for (int i = 0; i < n; i++) a[i] = a[i] * x + 0.1;
}
"""
MAIN = """
#include <stdio.h>
static double a[100];
static void show(void) { for (int i = 0; i < 100; i++) printf("%%a\\n", a[i]); fflush(stdout); }
int main(int count, char **words) {
  for (int i = 1; i < 100; i++) a[i] = a[i - 1] / 3 + i;
  %s
  show();
}
"""
SMALL = SCALE + MAIN % "scale(100, a, count * 0.7);"
needs_fma = pytest.mark.skipif(
    " fma " not in Path("/proc/cpuinfo").read_text(), reason="this processor has no FMA"
)


@dataclass(frozen=True)
class Traffic:
    """The bytes of each copy, in ascending order."""

    sent: list[int]
    fetched: list[int]
    launches: int


NOTHING = Traffic([], [], 0)


class Program:
    def __init__(self, shell, source, *flags, ours=ALWAYS, cxx=""):
        self.shell = shell
        if isinstance(source, str):
            source = shell.write("f.c", source).name
        shell.run(f"clang{cxx}", *flags, source, "-lm", "-o", "plain")
        self.messages = shell.run(f"pcc{cxx}", *ours, *flags, source, "-lm").stderr
        self.loops = shell.loops()
        self.targets = {loop["function"] for loop in self.loops if loop["decision"] == "target"}

    def check(self, *arguments, **variables):
        """Compare its output with clang's, and return what the device saw."""
        done = self.shell.run("./a.out", *arguments, LIBOMPTARGET_INFO="48", **variables)
        assert done.stdout == self.shell.run("./plain", *arguments).stdout
        sent, fetched = (
            sorted(map(int, re.findall(rf"data from {side} .* Size=(\d+)", done.stderr)))
            for side in ("host", "device")
        )
        return Traffic(sent, fetched, done.stderr.count("Launching kernel"))

    def first_loop(self, function):
        return next(loop for loop in self.loops if loop["function"] == function)


@pytest.fixture(scope="module")
def nests(tmp_path_factory):
    return Program(Shell(tmp_path_factory.mktemp("nests")), PROGRAMS / "nests.c", "-O2")


def test_only_nests_that_a_device_computes_exactly_are_offloaded(nests):
    assert nests.messages == ""
    assert nests.targets - {"main"} == OFFLOADED
    for name in OFFLOADED:
        assert nests.check("12", "", name).launches, name


@pytest.mark.parametrize("side", ["0", "1", "2", "3", "37"])
def test_same_bits_and_errno(nests, side):
    nests.check(side, OMP_NUM_THREADS="3")


@pytest.mark.parametrize(
    ("name", "clauses", "traffic"),
    [
        (
            "shifted",
            "map(to: a[0:n], b[2:n - 3]) map(from: c[2:n - 3])",
            Traffic([56, 80], [56], 1),
        ),
        (
            "product",
            "collapse(2) map(to: a[0:n*n], b[0:n*n]) map(tofrom: c[0:n*n])",
            Traffic([800] * 3, [800], 1),
        ),
    ],
)
def test_just_the_elements_in_use_travel(nests, name, clauses, traffic):
    assert nests.first_loop(name)["pragma"] == f"omp target teams distribute parallel for {clauses}"
    assert nests.check("10", "", name) == traffic


def test_gaps_are_not_written_back(nests):
    """Another thread of the program may own them."""
    assert nests.check("10", "", "interior").fetched == [64] * 8
    assert nests.check("10", "", "bytes").fetched == [1] * 30


@pytest.mark.parametrize("side", [10, 40])
def test_data_stays_on_the_device_across_a_time_loop(nests, side):
    time_loop = nests.first_loop("relax")
    assert time_loop["decision"] == "serial"
    assert (
        time_loop["offload"]["data"] == "omp target data map(from: b[1:n - 2]) map(tofrom: a[0:n])"
    )
    assert nests.check(str(side), "", "relax") == Traffic([8 * side], [8 * (side - 2)] * 2, side)


def test_overlapping_arrays_stay_on_the_host(nests):
    for gap in ("0", "1", "99"):
        assert nests.check("10", gap, "product") == NOTHING
        nests.check("10", gap)
    assert nests.check("10", "100", "product").launches == 1  # they touch


def test_sizes_that_leave_an_array_untouched(shell):
    source = """
    void some(int n, int m, double *a, double *b) {
      for (int i = 0; i < n; i++) if (i > 3 && i < m) a[i] = b[i]; else a[i] = 1;
    }"""
    program = Program(shell, source + MAIN % "some(50, 3 * count, a, a + 50);")
    assert program.check() == NOTHING
    assert program.check("more").launches == 1


def test_without_a_device_the_cpu_runs(nests):
    assert nests.check("10", OMP_TARGET_OFFLOAD="disabled") == NOTHING
    assert nests.check("10", OMP_DEFAULT_DEVICE="99", OMP_TARGET_OFFLOAD="mandatory") == NOTHING


def test_without_the_offloading_library_the_cpu_runs(nests):
    assert "omptarget" not in nests.shell.run("llvm-readelf", "-d", "a.out").stdout
    library = (toolchain.llvm_prefix() / "lib" / "libomptarget.so").resolve()
    nests.shell.write(f"broken/{library.name}", "")
    assert nests.check("10", LD_LIBRARY_PATH="broken") == NOTHING
    assert nests.shell.run("./a.out", "10", LD_LIBRARY_PATH="broken").stderr == ""
    told = nests.shell.run("./a.out", "10", LD_LIBRARY_PATH="broken", PCC_STATS="1").stderr
    assert told.count(f"nothing is offloaded: broken/{library.name}") == 1


@needs_fma
def test_a_device_fuses_exactly_what_the_host_does(shell):
    program = Program(shell, PROGRAMS / "nests.c", "-O0", "-mfma")
    assert program.targets - {"main"} == OFFLOADED
    assert program.check("23").launches


@needs_fma
def test_a_product_that_clang_folds_stays_on_the_host(shell):
    source = "static " + SCALE.replace("a[i] * x + 0.1", "3.3 * x + a[i]")
    program = Program(shell, source + MAIN % "scale(99 + count, a, 0.1);", "-O2", "-mfma")
    assert program.check() == NOTHING
    assert not program.targets


def test_containers_fields_and_destructors(shell):
    program = Program(shell, PROGRAMS / "containers.cpp", "-O2", cxx="++")
    assert program.first_loop("blur")["pragma"].endswith("map(to: from[...]) map(tofrom: to[...])")
    # Neither the move whose step is a particle's field, nor the one after the device is shut down.
    assert program.check("5").launches == 2


def test_generated_nests(shell, monkeypatch):
    """With the loop that a GPU's teams run, in place of OpenMP's."""
    monkeypatch.setenv("CCC_OVERRIDE_OPTIONS", "# +-D__PCC_GPU +-fopenmp-extensions")
    monkeypatch.setenv("KMP_TEAMS_THREAD_LIMIT", "3")
    pcc = (PCC, "-fml-offload", DEVICE)
    faults, _ = compare(1, range(10), Setting(("-O0", "-march=native")), shell.folder, pcc)
    assert faults == []
    assert shell.run("./ours", "19", LIBOMPTARGET_INFO="16").stderr.count("Launching kernel") > 20


def test_other_rounding_modes_and_forked_children_stay_on_the_host(shell):
    steps = """
      scale(100, a, 0.7);
      fesetround(FE_UPWARD); scale(100, a, count * 0.7); fesetround(FE_TONEAREST);
      if (fork()) wait(0); else scale(100, a, 0.3);
    """
    headers = "#include <fenv.h>\n#include <sys/wait.h>\n#include <unistd.h>\n"
    assert Program(shell, headers + SCALE + MAIN % steps, "-O1").check().launches == 1


def test_files_built_apart_with_openmp_on(shell):
    shell.write("twin.c", SCALE.replace("scale", "twin"))
    calls = "void twin(int, double *, double); scale(100, a, 0.7); twin(50, a, 0.3);"
    shell.run("pcc", *ALWAYS, "-fopenmp", "-c", "twin.c")
    shell.run("clang", "-c", "twin.c", "-o", "serial.o")
    shell.write("f.c", SCALE + MAIN % calls)
    shell.run("clang", "f.c", "serial.o", "-o", "plain")
    shell.run("pcc", *ALWAYS, "-fopenmp", "f.c", "twin.o")
    done = shell.run("./a.out", LIBOMPTARGET_INFO="16")
    assert done.stdout == shell.run("./plain").stdout
    assert done.stderr.count("Launching kernel") == 2


def test_a_program_with_its_own_target_regions_keeps_the_device(shell):
    steps = """
      void scale(int, double *, double);
      #pragma omp target data map(a[10:10])
      {
        #pragma omp target map(a[10:10])
        a[11] = 1;
        scale(100, a, 0.7);
      }
    """
    shell.write("scale.c", SCALE)
    libraries = f"-Wl,-rpath,{toolchain.llvm_prefix() / 'lib'}"
    program = Program(shell, MAIN % steps, "-fopenmp", DEVICE, libraries, "scale.c")
    assert "f.c is built without threads: OpenMP offloading" in program.messages
    assert program.targets == {"scale"}
    assert program.check().launches == 1


def test_small_work_never_starts_the_device(shell):
    program = Program(shell, HEAT, "-O2", ours=(*OFFLOAD, "-fml-policy=heuristic", DEVICE))
    assert program.targets == {"diffuse"}  # filling the grids once is not worth the trip
    assert program.check("200", "200") == NOTHING


def test_a_build_for_a_gpu_runs_without_one(shell):
    # Leaving the last step to run time spares this test NVIDIA's assembler.
    gpu = (*OFFLOAD, "-fml-policy=all", "--offload-arch=sm_90", "-fopenmp-target-jit")
    program = Program(shell, SMALL, ours=gpu)
    assert program.messages == ""
    assert program.first_loop("scale")["offload"]["built"]
    assert program.check(CUDA_VISIBLE_DEVICES="") == NOTHING


def test_a_static_program_runs_on_the_cpu(shell):
    program = Program(shell, SMALL, "-static")
    assert (program.messages, program.targets, program.check()) == ("", {"scale"}, NOTHING)


def test_with_no_target_named_the_remark_says_so(shell):
    program = Program(shell, SMALL, ours=(*OFFLOAD, "-fml-policy=all", "-Rpass=ml-parallelize"))
    assert "run on the CPU since no offload target is named: omp target teams" in program.messages
    assert program.check() == NOTHING


@pytest.mark.parametrize(
    ("flags", "source", "cause"),
    [
        (["-flto"], SMALL, "under -flto"),
        (["-mfma", "-ffp-contract=fast"], SMALL, "under -ffp-contract=fast"),
        ([], "#include <fenv.h>\nint f() { return fetestexcept(1); }" + SMALL, "it uses fetest"),
        (["-fsanitize=address"], SMALL, "a sanitizer"),
        (["--offload-arch=sm_1"], SMALL, "the compile for the device failed"),
    ],
    ids=["lto", "contraction", "flags", "sanitizer", "unknown device"],
)
def test_where_kernels_cannot_be_built_threads_remain(shell, flags, source, cause):
    shell.write("f.c", source)
    (note,) = shell.run("pcc", *ALWAYS, *flags, "-c", "f.c").stderr.splitlines()
    assert note.startswith(f"pcc: note: f.c is built without offloading: {cause}")
    assert shell.loops()[0]["decision"] == "parallel"
