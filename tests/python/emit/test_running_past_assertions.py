"""What runs past a failed assertion, in a loop of independent iterations, stays unseen."""

import re

import pytest

from tests.twin_builds import run_twins

# The last iteration of the first thread fails, and the other threads begin with a hazard.
AHEAD = """
#include <assert.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
enum { N = 900000, STOP = N / 3 - 1 };
static double a[N];
static int data[N];
static int depth(int k) { return k > 0 ? depth(k * 5 % 8) % 7 + 1 : 0; }
static int climb(int k) { while (k > 0) k = k * 5 % 8; return k; }
__attribute__((noinline)) void fill(const int *restrict p, int stop) {
  for (int i = 0; i < N; i++) {
    assert(i != stop);
    a[i] = sin(i) * cos(i) + HAZARD;
  }
}
static void quit(int number) { _exit(number); }
int main(int count, char **words) {
  int *p = data, stop = count > 1 ? N : STOP;
  for (int i = 0; i < N; i++)
    data[i] = i > stop;
  SETUP;
  fill(p, stop);
  return a[5] > 9;
}"""
SHORT_FILE = (
    "int file = fileno(tmpfile()); if (ftruncate(file, 4L * stop)) return 1;"
    "p = mmap(0, 4L * N, PROT_READ, MAP_PRIVATE, file, 0)"
)
HANDLED = "signal(SIGSEGV, quit)"
BLOCKED = "sigset_t all; sigfillset(&all); sigprocmask(SIG_BLOCK, &all, 0)"
HAZARDS = {
    "SIGSEGV": ("p[data[i] * (1L << 40)]", ""),
    "SIGSEGV, handled": ("p[data[i] * (1L << 40)]", HANDLED),
    "SIGSEGV, blocked": ("p[data[i] * (1L << 40)]", BLOCKED),
    "SIGBUS": ("p[i]", SHORT_FILE),
    "SIGFPE": ("i / (7 - 7 * p[i])", ""),
    "endless loop": ("climb(p[i])", ""),
    "endless recursion": ("depth(p[i])", ""),
}


@pytest.mark.parametrize("name", HAZARDS)
def test_later_iterations_cannot_hide_the_failure(shell, name):
    hazard, setup = HAZARDS[name]
    shell.write("main.c", AHEAD.replace("HAZARD", hazard).replace("SETUP", setup))
    plain, ours = run_twins(shell, "$CC -w main.c -lm -o p", status=-6)
    assert "i != stop" in plain.stderr
    assert ours.stderr == plain.stderr
    stats = shell.run("./p", "valid", OMP_NUM_THREADS="3", PCC_STATS="1").stderr
    assert "main.c:15: 1 entries, 1 threaded" in stats
    assert "in order" not in stats


@pytest.mark.parametrize(("setup", "status"), [("", -11), (HANDLED, 11)])
def test_a_fault_before_the_failure_takes_its_course(shell, setup, status):
    source = AHEAD.replace("HAZARD", "p[data[i] * (1L << 40)]")
    shell.write("main.c", source.replace("SETUP", f"stop = 2 * STOP; {setup}"))
    plain, ours = run_twins(shell, "$CC -w main.c -lm -o p", status=status)
    assert ours.stderr == plain.stderr == ""


WATCHED = """
#include <assert.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
enum { N = 900000 };
double cells[N], *a = cells;
void look(int unused) {
  int written = 0;
  for (int i = 0; i < N; i++)
    written += a[i] != 0;
  dprintf(1, "%d\\n", written);
  _exit(0);
}
__attribute__((noinline)) void fill(double *a, int stop) {
  for (int i = 0; i < N; i++) {
    assert(i != stop);
    a[i] = 2 + sin(i);
  }
}
int main(int count, char **words) {
  SETUP;
  fill(a, count > 1 ? N : 299999);
}"""
OWN_FAILURE = """
void look(int);
void NAME(const char *text, const char *file, unsigned line, const char *function) { look(0); }
"""
SHARED = (
    "a = mmap(0, sizeof cells, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);"
    "if (count == 1 && fork()) look(wait(0))"
)
WATCHERS = {
    "handler": ("signal(SIGABRT, look)", "unused", ""),
    "own __assert_fail": ("", "__assert_fail", ""),
    "own __assert_fail, static": ("", "__assert_fail", "-static"),
    "wrapped __assert_fail": ("", "__wrap___assert_fail", "-Wl,--wrap=__assert_fail"),
    "shared mapping": (SHARED, "unused", ""),
}


@pytest.mark.parametrize("name", WATCHERS)
def test_a_program_that_looks_afterwards_sees_the_serial_loops_memory(shell, name):
    setup, function, flags = WATCHERS[name]
    shell.write("main.c", WATCHED.replace("SETUP", setup))
    shell.write("own.c", OWN_FAILURE.replace("NAME", function))
    plain, ours = run_twins(shell, f"$CC -w main.c own.c {flags} -lm -o p")
    assert ours.stdout == plain.stdout == "299999\n"
    stats = shell.run("./p", "valid", OMP_NUM_THREADS="3", PCC_STATS="1").stderr
    assert "1 watched-assert" in stats


SCANNED = """
#include <assert.h>
#include <math.h>
#include <sys/mman.h>
enum { N = 1 << 16 };
static double a[N];
__attribute__((noinline)) void fill(double *a, const int *place, int known, int n) {
  for (int i = 0; i < n; i++) {
    assert(i < known);
    a[place[i]] = sin(i) * cos(i) + exp(sin(i)) * pow(i, .3);
  }
}
int main(int count, char **words) {
  int *place = mmap(0, 8 * N, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(place + N, 4 * N, PROT_NONE);
  for (int i = 0; i < N; i++)
    place[i] = N - 1 - i;
  fill(a, place, N, count > 1 ? N : 2 * N);
}"""


ROWS = """
#include <vector>
using Rows = std::vector<std::vector<double>>;
void twice(Rows &to, const Rows &from, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      to[i][j] = 2 * from[i][j];
}"""


def test_the_librarys_own_checks_leave_a_loop_its_guard(shell):
    shell.write("rows.cpp", ROWS)
    flags = ("-O1", "-D_GLIBCXX_ASSERTIONS", "-fml-parallelize", "-Rpass=ml-parallelize")
    remarks = shell.run("pcc++", *flags, "-c", "rows.cpp").stderr
    assert "rows.cpp:5:3: remark: loop threaded behind a run-time check" in remarks


def test_no_guard_scans_past_an_assertion(shell):
    shell.write("main.c", SCANNED)
    plain, ours = run_twins(shell, "$CC main.c -lm -o p", status=-6)
    assert "i < known" in plain.stderr
    assert ours.stderr == plain.stderr
    stats = shell.run("./p", "valid", OMP_NUM_THREADS="3", PCC_STATS="1").stderr
    assert re.search(
        r"main.c:8: \d+ entries, [1-9]\d* threaded, \d+ us; \d+\.\d% of \d+ us in order", stats
    )
