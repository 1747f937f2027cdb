"""Programs whose bits depend on what the optimiser knows, built by clang and by pcc.

In each, `// threaded` marks a loop that must get threads and `// serial` one that must not.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from irgraph.support import toolchain

HAS_FMA = {"fma", "avx2"} <= set(Path("/proc/cpuinfo").read_text().split())
FMA = "-O3 -mavx2 -mfma"

PRELUDE = """\
#include <math.h>
#include <stdio.h>
#include <string.h>
#define N 20011
static double x[N], y[N];
static float u[N], v[N];
"""
MAIN = """
int main(void) {
  unsigned long state = 1, bits;
  for (int i = 0; i < N; i++) {
    state = state * 6364136223846793005ul + 1;
    u[i] = x[i] = (state >> 11) * 0x1p-57;
  }
  work();
  for (int i = 0; i < N; i++) {
    memcpy(&bits, y + i, sizeof bits);
    printf("%lx %a\\n", bits, v[i]);
  }
}
"""

LOCAL_CONSTANTS = """
static void work(void) {
  double a = 0.1, b = 0.3;
  const double c = 0.7, d = 0.9;
  for (int i = 0; i < N; i++) // threaded
    y[i] = (a * b + x[i]) * (c * d + x[i]);
}"""
BESIDE_INTEGER_CODE = LOCAL_CONSTANTS + "\nint triple(int n) { return 3 * n; }"
CONSTANTS_AFTER_INLINING = """
static void choose(double *a, double *b) { *a = 0.1, *b = 0.3; }
static void add(double a, double b) {
  for (int i = 0; i < N; i++) // threaded
    y[i] = a * b + x[i];
}
static void work(void) {
  double a, b;
  choose(&a, &b);
  add(a, b);
}"""
SOME_CALLS_CONSTANT = """
void add(double *to, const double *from, double a, double b, int n) {
  for (int i = 0; i < n; i++) // threaded
    to[i] += a * b + from[i];
}
static void work(void) {
  volatile double a = 0.1, b = 0.3;
  add(y, x, 0.1, 0.3, N);
  add(x, y, a, b, N);
  add(y, x, 0.7, 0.9, N);
}"""
CONSTANT_FOR_A_CALLEE = """
__attribute__((noinline)) static double add(double a, double b, double c) { return a * b + c; }
static void work(void) {
  double a = 0.1, b = 0.3;
  for (int i = 0; i < N; i++) // threaded
    y[i] = add(a, b, x[i]);
}"""
UNWRITTEN_STATICS = """
static double a = 0.1, b = 0.3;
static void work(void) {
  for (int i = 0; i < N; i++) // threaded
    y[i] = a * b + x[i];
}"""
CONSTANTS_IN_A_STRUCT = """
struct step { double g, dt; };
static void fall(const struct step *s) {
  for (int i = 0; i < N; i++) // threaded
    y[i] = s->g * s->dt + x[i];
}
static void work(void) {
  struct step s = {0.1, 0.3};
  fall(&s);
}"""
CONSTANTS_IN_AN_ARRAY = """
static void work(void) {
  double w[2] = {0.1, 0.3};
  for (int i = 0; i < N; i++) // threaded
    y[i] = w[0] * w[1] + x[i];
}"""
ALL_THREE_CONSTANT = """
static void add(double a, double b, double c) {
  for (int i = 0; i < N; i++) // threaded
    y[i] = x[i] * (a * b + c);
}
static void work(void) { add(0.1, 0.3, -0.03); }"""
LIBM_OF_CONSTANTS = """
static void raise(double power, double base, float angle) {
  for (int i = 0; i < N; i++) { // threaded
    y[i] = pow(x[i], power) * pow(base, x[i]);
    v[i] = u[i] * tanhf(angle) * powf(u[i], power);
  }
}
static void work(void) { raise(-1, 8, 0.3f); }"""
UNROLLED_INNER_LOOP = """
static void add(double h, int terms) {
  for (int i = 0; i < N; i++) { // threaded
    double sum = x[i];
    for (int k = 0; k < terms; k++)
      sum += k * h;
    y[i] = sum;
  }
}
static void work(void) { add(0.1, 8); }"""
UNROLLED_ITSELF = """
static void work(void) {
  for (int i = 0; i < TRIPS; i++) // threaded
    y[i] = i * 0.1 + x[i];
}"""
TABLE_MADE_BY_THE_COMPILER = """
static void work(void) {
  for (int i = 0; i < N; i++) // threaded
    y[i] = x[i] * x[i] + 1;
  for (int i = 0; i < 16; i++) // serial
    v[i] = tanhf(i * 0.1f);
}"""
VECTOR_LIBRARY = """
static void work(void) {
  for (int i = 0; i < N; i++) // serial
    y[i] = exp(x[i]);
  for (int i = 0; i < N; i++) // threaded
    v[i] = u[i] * u[i] + 1;
}"""
CONTRACTED_ACROSS_STATEMENTS = """
static void work(void) {
  for (int i = 0; i < N; i++) { // threaded
    double square = x[i] * x[i];
    y[i] = square + x[i];
  }
}"""
OPEN_UNTIL_THE_LINK = """
double a = 0.1, b = 0.3;
static void work(void) {
  double p = a, q = b;
  for (int i = 0; i < N; i++) // serial
    y[i] = p * q + x[i];
  for (int i = 0; i < N; i++) // threaded
    v[i] = p * u[i] + q;
}"""
LONG_DOUBLE = """
static void add(long double a, long double b, long double c) {
  for (int i = 0; i < N; i++) // threaded
    y[i] = x[i] * (a * b + c);
}
static void work(void) { add(0.1L, 0.3L, -0.03L); }"""
MEMBERS_AND_LAMBDAS = """
#include <cmath>
struct Body {
  double g, dt, power;
  void fall(double *to, int n) const {
    for (int i = 0; i < n; i++) // threaded
      to[i] = g * dt + std::pow(x[i], power);
  }
};
static void work() {
  Body{0.1, 0.3, 2}.fall(y, N);
  float a = 0.1f, b = 0.7f;
  auto add = [&](float z) { return a * b + z; };
  for (int i = 0; i < N; i++) // threaded
    v[i] = add(u[i]);
}"""
BESIDE_THE_USERS_REGION = """
static void work(void) {
  double a = 0.1, b = 0.3;
#pragma omp parallel for firstprivate(a, b)
  for (int i = 0; i < N; i++)
    x[i] = a * b + x[i];
  for (int i = 0; i < N; i++) // threaded
    y[i] = a * b + x[i];
}"""

CASES = [
    *(("LOCAL_CONSTANTS", f"{FMA} {more}") for more in ("", "-O0", "-Os", "-g")),
    ("CONSTANTS_AFTER_INLINING", FMA),
    ("CONSTANTS_AFTER_INLINING", f"{FMA} -O1 -g"),
    ("SOME_CALLS_CONSTANT", FMA),
    ("CONSTANT_FOR_A_CALLEE", FMA),
    ("UNWRITTEN_STATICS", FMA),
    ("CONSTANTS_IN_A_STRUCT", FMA),
    ("CONSTANTS_IN_AN_ARRAY", FMA),
    ("ALL_THREE_CONSTANT", "-O2"),
    ("LIBM_OF_CONSTANTS", "-O2"),
    ("LIBM_OF_CONSTANTS", f"{FMA} -fno-math-errno"),
    ("UNROLLED_INNER_LOOP", FMA),
    ("UNROLLED_ITSELF", f"{FMA} -DTRIPS=12"),
    ("UNROLLED_ITSELF", f"{FMA} -DTRIPS=96"),
    ("TABLE_MADE_BY_THE_COMPILER", "-O3"),
    ("VECTOR_LIBRARY", f"{FMA} -fveclib=libmvec -fno-math-errno"),
    ("CONTRACTED_ACROSS_STATEMENTS", f"{FMA} -ffp-contract=fast"),
    ("OPEN_UNTIL_THE_LINK", f"{FMA} -flto"),
    ("LONG_DOUBLE", "-O2"),
    ("BESIDE_INTEGER_CODE", "-O2 -fverify-intermediate-code"),
    ("MEMBERS_AND_LAMBDAS", f"{FMA} -x c++"),
    ("BESIDE_THE_USERS_REGION", f"{FMA} -fopenmp"),
]


def output_of(compiler, source, flags):
    program = source.with_suffix(".out")
    built = subprocess.run([compiler, *flags, source, "-o", program, "-lm"], capture_output=True)
    assert (built.returncode, built.stderr) == (0, b"")
    threads = {**os.environ, "OMP_NUM_THREADS": "3"}
    return subprocess.run([program], env=threads, capture_output=True, check=True).stdout


@pytest.mark.parametrize(("name", "flags"), CASES)
def test_bits_are_clangs(tmp_path, name, flags):
    if "-mfma" in flags and not HAS_FMA:
        pytest.skip("this processor has no fused multiply-add")
    source, report = tmp_path / "case.c", tmp_path / "report.json"
    source.write_text(PRELUDE + globals()[name] + MAIN)
    ours = [*flags.split(), "-fml-parallelize", "-fml-policy=all", f"-fml-report={report}"]
    expected = output_of(toolchain.clang(), source, flags.split()).splitlines()
    actual = output_of(Path(sys.executable).with_name("pcc"), source, ours).splitlines()
    assert sum(one != other for one, other in zip(expected, actual, strict=True)) == 0

    loops = {loop["line"]: loop for loop in json.loads(report.read_bytes())["loops"]}
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if line.endswith("// threaded"):
            assert loops[number]["decision"] == "parallel", loops[number]
        elif line.endswith("// serial"):
            assert loops[number]["reason"]["code"] == "constant-folding", loops[number]


def test_a_partly_folded_loop_costs_no_compile(shell):
    shell.write(
        "table.c",
        """#include <math.h>
void fill(double *table, double *x, int n) {
  for (int size = 1; size <= 4096; size *= 64)
    for (int i = 0; i < size; i++) {
      table[size + i] = sin(i + 0.5);
    }
  for (int i = 0; i < n; i++) x[i] = x[i] * x[i] + 1;
}""",
    )
    flags = ("-O3", "-fml-parallelize", "-fml-policy=all", "-fml-report=report.json")
    done = shell.run("pcc", *flags, "-c", "table.c", PCC_DEBUG="1", TMPDIR=str(shell.folder))
    _, table, other = shell.loops()
    assert (table["reason"]["code"], other["decision"]) == ("constant-folding", "parallel")
    assert done.stderr.count(": compile ") == 1


def test_x87_arithmetic_gets_no_threads(tmp_path):
    source = tmp_path / "x87.c"
    source.write_text("void f(double *y, int n) { for (int i = 0; i < n; i++) y[i] /= 3; }")
    pcc = Path(sys.executable).with_name("pcc")
    command = [pcc, "-O2", "-mno-sse", "-S", "-o-", "-fml-parallelize", "-fml-policy=all", source]
    done = subprocess.run(command, capture_output=True, check=True)
    assert b"x87 arithmetic" in done.stderr
    assert b"fdiv" in done.stdout
    assert b"__pcc_fork" not in done.stdout
