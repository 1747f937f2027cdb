"""When a built program uses threads, by its own account."""

import os
import re

import pytest

from tests.conftest import Shell

PROGRAM = """\
#define _GNU_SOURCE
#include <dirent.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
static unsigned cells[4000000]; int read(void) { abort(); } int open(void) { abort(); }
__attribute__((noinline)) void mix(unsigned *out, const unsigned *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = (in[i] + i) * 2654435761u % 1000003;
}
int main(int argc, char **argv) {
  for (int calls = argc > 3 ? atoi(argv[3]) : 1; calls--;)
    mix(cells, cells + atoi(argv[2]), atoi(argv[1]));
  DIR *tasks = opendir("/proc/self/task");
  for (struct dirent *task; (task = readdir(tasks));) {
    cpu_set_t cores;
    if (atoi(task->d_name) && !sched_getaffinity(atoi(task->d_name), sizeof cores, &cores))
      printf("%d ", CPU_COUNT(&cores));
  }
}
"""
# Each store of the small calls faults in a page, which no estimate can know.
PAGES = """\
#include <stdio.h>
static char pages[3][6000L << 12];
static double cells[3000000];
void mark(char *first, long n) {
  for (long i = 0; i < n; i++) first[i << 12] += 1;
}
int main(void) {
  for (int i = 0; i < 3000000; i++) cells[i] = i / 3.0;
  for (int call = 0; call < 3; call++) { mark(pages[call], 6000); fflush(stdout); }
  printf("%d", pages[0][0] + pages[1][4096] + pages[2][5999L << 12]);
}
"""
LARGE = ("./a.out", "3000000", "0")
CORES = sorted(os.sched_getaffinity(0))
pytestmark = pytest.mark.skipif(len(CORES) < 2, reason="one core never gets threads")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("run-time"))
    shell.write("mix.c", PROGRAM)
    shell.run("pcc", "-fml-parallelize", "-fml-policy=heuristic", "mix.c")
    return shell


def account(shell, *command, **variables):
    messages = shell.run(*command, PCC_STATS="1", **variables).stderr
    loop, total = re.sub(r"\d+ us", "T", messages).splitlines()
    assert total == "pcc: total: T of T in these loops"
    return loop.removeprefix("pcc: mix.c:8: ")


@pytest.mark.parametrize(
    ("command", "variables", "reason"),
    [
        (LARGE, {"OMP_NUM_THREADS": "1"}, "one-thread"),
        (("taskset", "-c", str(CORES[0]), *LARGE), {}, "affinity"),
        (LARGE, {"OMPI_COMM_WORLD_LOCAL_SIZE": str(os.cpu_count())}, "mpi-ranks"),
        (("./a.out", "3000000", "1"), {}, "guard; 1 failed: in and out overlap"),
        (("./a.out", "100000", "0"), {}, "start-up"),
    ],
)
def test_a_refusal_is_named(built, command, variables, reason):
    assert account(built, *command, **variables) == f"1 entries, 0 threaded, T; 1 {reason}"


def test_only_a_large_loop_gets_threads(built):
    assert account(built, *LARGE) == "1 entries, 1 threaded, T"
    assert account(built, "./a.out", "3", "0") == "0 entries, 0 threaded, T; never had enough work"


def test_small_loops_start_the_threads_only_once_they_have_added_up(built):
    few, many = (account(built, "./a.out", "100000", "0", calls) for calls in ("5", "400"))
    assert few == "5 entries, 0 threaded, T; 5 start-up"
    assert re.match(r"400 entries, [1-9]", many)


def test_a_loop_that_is_far_slower_than_its_estimate_is_found_out(shell):
    shell.write("pages.c", PAGES)
    shell.run("pcc", "-fml-parallelize", "-fml-policy=heuristic", "pages.c")
    done = shell.run("./a.out", PCC_STATS="1", PCC_FORCE_THREADS="1")
    assert done.stdout == "3"
    assert "pages.c:5: 3 entries, 3 threaded" in done.stderr


def test_openmps_variables_hold_and_nothing_is_printed_unasked(built):
    done = built.run(*LARGE, OMP_NUM_THREADS="3")
    assert (done.stdout.split(), done.stderr) == ([str(len(CORES))] * 3, "")
    places = f"{{{CORES[0]}}},{{{CORES[1]}}}"
    bound = built.run(*LARGE, OMP_NUM_THREADS="2", OMP_PLACES=places, OMP_PROC_BIND="close")
    assert bound.stdout.split() == [str(len(CORES)), "1"]
