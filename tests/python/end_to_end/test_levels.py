"""What only a run can know: the level that has the trips, and what an iteration costs."""

import json

import pytest
from irgraph.tools.project.loop_stats import loop_stats

from tests.conftest import Shell

NESTS = """\
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static void row(float *x, int n) {
  for (int i = 0; i < n; i++) x[i] = tanhf(x[i] + i); // callee
}
__attribute__((noinline)) void layers(float *x, int batch, int channels, int area, int step) {
  for (int b = 0; b < batch; b++) { // batch
    float *own = x + (long)b * step;
    for (int c = 0; c < channels; c++) // channels
      for (int i = 0; i < area; i++) { // area
        if (i == __LINE__) goto done;
        own[c * area + i] = tanhf(own[c * area + i] + b + c);
      done:;
      }
    own[0] += b;
  }
}
__attribute__((noinline)) void rows(float *x, int count, int n) {
  for (int r = 0; r < count; r++) row(x + (long)r * n, n); // caller
}
static long leaves(int depth) { return depth < 2 ? depth : leaves(depth - 1) + leaves(depth - 2); }
__attribute__((noinline)) long forest(int depth) {
  long total = 0;
  for (int tree = 0; tree < 12; tree++) total += leaves(depth + tree % 2); // recursion
  return total;
}
__attribute__((noinline)) void ragged(float (*x)[4096], int count, const int *sizes) {
  for (int r = 0; r < count; r++) // inspected
    for (int i = 0; i < sizes[r]; i++) x[r][i] += i; // light row
}
__attribute__((noinline)) void lists(float *x, int count, const int *sizes, int most) {
  for (int r = 0; r < count; r++) // lists
    for (int i = 0; i < sizes[r] && i < most; i++) x[(long)r * most + i] = tanhf(i + r); // list
}
int main(int argc, char **argv) {
  static float x[1 << 22];
  static int sizes[1024];
  int n[5] = {0};
  for (int k = 2; k < argc; k++) n[k - 2] = atoi(argv[k]);
  if (*argv[1] == 'l') layers(x, n[0], n[1], n[2], n[3]);
  memcpy(sizes, n + 1, sizeof *n);
  for (int k = 1; k < n[0] && k < 1024; k++) sizes[k] = sizes[k - 1];
  if (*argv[1] == 'i') ragged((float (*)[4096])x, n[0], sizes);
  if (*argv[1] == 'u') lists(x, n[0], sizes, n[1]);
  if (*argv[1] == 'r') rows(x, n[0], n[1]);
  for (int depth = n[0]; *argv[1] == 'f' && depth <= n[1]; depth++) printf("%ld ", forest(depth));
  double sum = 0;
  for (int k = 0; k < 1 << 22; k++) sum = sum / 2 + sum / 2.5 + x[k];
  printf("%a", sum);
}
"""
NAMES = {n: line.partition("// ")[2] for n, line in enumerate(NESTS.splitlines(), 1)}
PLAN = ("-O2", "-fml-parallelize")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("levels"))
    shell.write("a.c", NESTS)
    shell.run("pcc", *PLAN, "-fml-report=report.json", "a.c", "-lm")
    shell.run("pcc", "-O2", "a.c", "-lm", "-o", "plain")
    return shell


def threaded(shell, threads, arguments):
    words = arguments.split()
    forced = {"OMP_NUM_THREADS": str(threads), "PCC_FORCE_THREADS": "1"}
    done = shell.run("./a.out", *words, PCC_STATS="1", **forced)
    assert done.stdout == shell.run("./plain", *words).stdout
    return {NAMES[it.line]: it.threaded for it in loop_stats(done.stderr.encode()) if it.threaded}


@pytest.mark.parametrize(
    ("threads", "arguments", "expected"),
    [
        (2, "layers 8 4 10000 40000", {"batch": 1}),
        (2, "layers 1 64 3000 0", {"channels": 1}),
        (2, "layers 1 1 200000 0", {"area": 1}),
        (2, "layers 3 64 3000 192000", {"channels": 3}),
        (64, "layers 64 4 3000 12000", {"batch": 1}),
        (64, "layers 4 64 3000 192000", {"channels": 4}),
        (64, "layers 2 3 200000 600000", {"area": 6}),
        # The batches overlap, so the outer guard fails.
        (2, "layers 4 64 3000 7", {"channels": 4}),
        (2, "layers 2 2 3 6", {}),
        (2, "rows 1 200000", {"callee": 1}),
        (2, "rows 16 20000", {"caller": 1}),
    ],
)
def test_the_level_with_enough_trips_gets_the_threads(built, threads, arguments, expected):
    assert threaded(built, threads, arguments) == expected


def test_a_costly_recursion_gets_threads_on_its_only_entry(built):
    assert threaded(built, 2, "forest 30 30") == {"recursion": 1}


def test_a_low_guess_does_not_rule_out_a_loop_with_an_inspector(built):
    assert threaded(built, 2, "inspected 1000 4096") == {"inspected": 1}


def test_two_trips_of_unknown_cost_go_inward_on_their_only_entry(built):
    assert threaded(built, 2, "uneven 2 200000") == {"list": 2}


def test_a_loop_that_began_cheap_gets_threads_once_it_grows(built):
    assert threaded(built, 2, "forest 1 30")["recursion"] >= 5


def test_the_report_names_the_spare_loops(built):
    loops = json.loads((built.folder / "report.json").read_text())["loops"]
    planned = {NAMES[loop["line"]]: loop["decision"] for loop in loops if loop["pragma"]}
    assert (planned["batch"], planned["channels"], planned["area"]) == (
        "parallel",
        "nested",
        "nested",
    )
    assert "list" in planned and "light row" not in planned
