"""What the run-time library keeps the same in a region, on any number of threads."""

from dataclasses import replace

import pytest
from irgraph.facts.guards import (
    Constant,
    Variable,
)
from irgraph.facts.verdicts import (
    Buffer,
    Element,
    Extremum,
    Reduction,
)
from irgraph.plan.plans import Threads
from irgraph.support import toolchain

from tests.given_verdicts import HEADERS, build, check, counted, slot


def test_floating_point_sums_do_not_depend_on_the_threads(shell):
    source = """
    int main(void) {
      float sum = 1, bins[4] = {0};
      for (int i = 0; i < 100000; i++) { sum += 1.0f / (i + 1); bins[i % 4] += 0.1f; } /*T*/
      printf("%.9g %.9g", sum, bins[3]);
    }"""
    shell.write("a.c", HEADERS + source)
    bins = Buffer(
        Variable("bins"), None, Constant(0), Constant(16), False, Element(4, "float", "add")
    )
    threading = counted(100_000, Reduction(slot("sum", 4, "float"), "add"), buffers=(bins,))
    build(shell, "a.c", threading, plan=Threads("dynamic"))
    outputs = {shell.run("./threaded", OMP_NUM_THREADS=str(n)).stdout for n in (1, 2, 3, 7)}
    assert len(outputs) == 1
    assert outputs != {shell.run("./plain").stdout}
    assert list(map(float, outputs.pop().split())) == pytest.approx([13.0901, 2500], rel=1e-4)


@pytest.mark.parametrize("schedule", ["static", "dynamic"])
def test_a_static_program_cuts_the_same_blocks(shell, schedule):
    source = """
    int main(int n, char **v) {
      int a = n, b = n + 1, c = n + 2, d = n + 3, e = n + 4; float sum = 0;
      for (int i = 0; i < 100000; i++) sum += (a + b * c) / (d * e + i + 1.0f); /*T*/
      printf("%a", sum);
    }"""
    shell.write("a.c", HEADERS + source)
    threading = counted(100_000, Reduction(slot("sum", 4, "float"), "add"))
    outputs = set()
    for flags in ([], ["-static"]):
        build(shell, "a.c", threading, flags, Threads(schedule))
        outputs.add(shell.run("./threaded").stdout)
    assert len(outputs) == 1
    assert outputs != {shell.run("./plain").stdout}


def test_threads_keep_their_own_buffers_beside_libgomp(shell):
    source = """
    int main(void) {
      int bins[2] = {0};
      for (int i = 0; i < 20000000; i++) bins[i & 1]++; /*T*/
      printf("%d", bins[1]);
    }"""
    cells = Element(4, "signed", "add")
    bins = Buffer(Variable("bins"), None, Constant(0), Constant(8), False, cells)
    flags = ["-Wl,--no-as-needed", "-lgomp"]
    check(shell, source, counted(20_000_000, buffers=(bins,)), flags=flags)


def test_a_tie_of_zeros_does_not_depend_on_the_threads(shell):
    source = """
    double b[4] = {-0.0, 1, 1, 1};
    int main(void) {
      double best = 0;
      for (int i = 0; i < 4; i++) best = b[i] <= best ? b[i] : best; /*T*/
      printf("%a", best);
    }"""
    shell.write("a.c", HEADERS + source)
    build(shell, "a.c", counted(4, Extremum(slot("best", 8, "float"), "<=", (), None)))
    assert len({shell.run("./threaded", OMP_NUM_THREADS=n).stdout for n in "123"}) == 1


def test_errno_rounding_flags_and_fork(shell):
    source = """
    #include <errno.h>
    #include <fenv.h>
    #include <math.h>
    #include <sys/wait.h>
    #include <unistd.h>
    static double in[60], out[60]; static long double wide[60];
    static void run(void) {
      errno = EINTR; feclearexcept(FE_ALL_EXCEPT);
      for (int i = 0; i < 60; i++) { out[i] = log(in[i]) / 3; wide[i] = in[i] / 3.0L; } /*T*/
      int error = errno, flags = fetestexcept(FE_ALL_EXCEPT);
      printf("%d %d %a %La\\n", error, flags, out[58], wide[58]); fflush(stdout);
    }
    int main(void) {
      for (int k = 0; k < 60; k++) in[k] = k + 1;
      run(); fesetround(FE_UPWARD); in[1] = -1; in[59] = 0; run();
      fesetround(FE_DOWNWARD); in[1] = 0; in[59] = -1; run(); in[59] = 1; run();
      if (!fork()) { run(); _exit(0); }
      wait(0);
    }"""
    check(shell, source, counted(60), flags=["-O2", "-frounding-math"], regions=4)


def test_the_programs_threads_share_the_workers_without_a_race(shell):
    source = """
    #include <pthread.h>
    static long totals[3];
    static void *run(void *slot) {
      long sum = 0, bins[4] = {0};
      for (int round = 0; round < 20; round++)
        for (int i = 0; i < 100; i++) { sum += i; bins[i % 4]++; } /*T*/
      *(long *)slot = sum + bins[1];
      return 0;
    }
    int main(void) {
      pthread_t threads[3];
      for (int t = 0; t < 3; t++) pthread_create(&threads[t], 0, run, &totals[t]);
      for (int t = 0; t < 3; t++) pthread_join(threads[t], 0);
      printf("%ld %ld %ld", totals[0], totals[1], totals[2]);
    }"""
    shell.write("a.c", HEADERS + source)
    cells = Element(8, "signed", "add")
    bins = Buffer(Variable("bins"), None, Constant(0), Constant(32), False, cells)
    threading = counted(100, Reduction(slot("sum", 8), "add"), buffers=(bins,))
    variables = {"OMP_NUM_THREADS": "3", **toolchain.archer_environment()}
    build(shell, "a.c", threading, ["-O1", "-fsanitize=thread"])
    done = shell.run("./threaded", **variables)
    assert (done.stdout, set(done.stderr)) == ("99500 99500 99500", {"*"})

    build(shell, "a.c", replace(threading, buffers=()), ["-O1", "-fsanitize=thread"])
    assert "data race" in shell.run("./threaded", status=None, **variables).stderr


def test_workers_take_no_signals_and_keep_no_process_alive(shell):
    source = """
    #include <pthread.h>
    #include <signal.h>
    #include <unistd.h>
    int main(void) {
      int a[9], got; sigset_t set;
      for (int i = 0; i < 9; i++) a[i] = i; /*T*/
      sigemptyset(&set); sigaddset(&set, SIGUSR1); sigprocmask(SIG_BLOCK, &set, 0);
      kill(getpid(), SIGUSR1); usleep(20000); sigwait(&set, &got);
      printf("%d %d", a[8], got);
      pthread_exit(0);
    }"""
    check(shell, source, counted(9))
