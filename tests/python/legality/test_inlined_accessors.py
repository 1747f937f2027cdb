"""A function that is written in place of its call in a nest must keep what the call meant."""

import pytest

from tests.conftest import Shell

NESTS = {
    "scale(points[i][j], 3); out[i][j] += points[i][j].y": False,
    "nudge(points[i][j]); out[i][j] += points[i][j].y": False,
    "out[i][j] += sum(points[i][j])": True,
    "out[i][j] += either(in[i][j] > 0, sqrt(in[i][j]), 1)": False,
    "out[i][j] += both(in[i][j] > 0, sqrt(in[i][j]))": False,
    "out[i][j] += passed_on(1, sqrt(in[i][j]))": False,
    "out[i][j] += size(sqrt(in[i][j]))": False,
    "out[i][j] += twice(fabs(in[i][j]))": True,
}
START = """\
#include <errno.h>
#include <math.h>
#include <stdio.h>
enum { N = 40 };
typedef struct { double x, y; } Point;
static Point points[N][N];
static double in[N][N], out[N][N];
static void scale(Point p, double factor) { p.x *= factor; }
static void add_one(double *cell) { *cell += 1; }
static void nudge(Point p) { add_one(&p.x); }
static double sum(Point p) { return p.x + p.y; }
static double either(int which, double a, double b) { return which ? a : b; }
static int both(int a, double b) { return a && b > 1; }
static double first(double a, double b) { return a; }
static double passed_on(double a, double b) { return first(a, b); }
static double size(double a) { return sizeof a; }
static double twice(double a) { return a + a; }
__attribute__((noinline)) static void show(void) {
  double total = 0;
  for (int k = 0; k < N * N; k++) total = total * 0.9 + out[k / N][k % N] + points[k / N][k % N].x;
  printf("%a %d\\n", total, errno);
  errno = 0;
}
int main(int count, char **words) {
  int n = N / count;
  for (int k = 0; k < N * N; k++) points[k / N][k % N].x = in[k / N][k % N] = k % 7 - 2;
"""
LOOPS = "for (int j = 0; j < n; j++) for (int i = 0; i < n; i++)"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("accessors"))
    nests = (f"{LOOPS} {{ {body}; }} show();\n" for body in NESTS)
    shell.write("nests.c", f"{START}{''.join(nests)}}}\n")
    flags = ("-O2", "-w", "nests.c", "-lm")
    shell.run("clang", *flags, "-o", "plain")
    shell.run("pcc", *flags, "-fml-parallelize", "-fml-policy=all", "-fml-report=report.json")
    return shell


def test_copies_and_arguments_keep_their_effects(built):
    assert built.run("./a.out").stdout == built.run("./plain").stdout


def test_only_the_harmless_calls_are_restructured(built):
    lines = {loop["line"] for loop in built.loops() if loop["transformations"]}
    first = START.count("\n") + 1
    assert {body: line in lines for line, body in enumerate(NESTS, first)} == NESTS
