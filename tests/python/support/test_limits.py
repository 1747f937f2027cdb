"""The analysis keeps to its limits, and works in one process at a time."""

import os
import signal
import sys
from contextlib import closing

import pytest
from irgraph.support.errors import IrgraphError
from irgraph.support.isolation import Worker, isolated, limited
from irgraph.support.limits import Limits

from tests.objects import assert_same_but_for_record
from tests.toy_program import KERNEL, is_threaded

FUSED = "void f(double *a, int n) { for (int i = 0; i < n; i++) a[i] = a[i] * a[i] + 1; }"
# pcc, which fails to build with threads if it has two compiles at once.
COUNTING_PCC = """\
import irgraph.driver.main as main
from irgraph.compiler.source import Source
started = []
def start(*arguments, start=Source.start):
    assert all(each.returncode is not None for each in started), "a second process"
    started.append(start(*arguments))
    return started[-1]
Source.start = start
main.pcc()
"""


def grow():
    kept = []
    while True:
        kept.append(b"x" * 2**20)


@pytest.mark.parametrize("work", [grow, lambda: bytearray(2**40)])
def test_work_that_outgrows_the_limit_says_so(work):
    with pytest.raises(IrgraphError, match=r"needed more than 300 MiB$"):
        limited(work, Limits(mebibytes=300))


def test_a_worker_answers_until_it_fails_and_is_then_replaced():
    def serve(text):
        if not text:
            os.kill(os.getpid(), signal.SIGKILL)
        return os.getpid(), text * int(text[0])

    with closing(Worker(serve, Limits())) as worker:
        (first, short), (again, long) = worker.ask("2"), worker.ask("3" * 200_000)
        assert (short, len(long), again) == ("22", 600_000, first)
        for bad, message in [("x", "ValueError"), ("", "crashed")]:
            with pytest.raises(IrgraphError, match=message):
                worker.ask(bad)
        last, _ = worker.ask("1")
    assert len({first, last, os.getpid()}) == 3
    with pytest.raises(ProcessLookupError):
        os.kill(last, 0)


def test_only_a_builds_time_limit_names_the_variable():
    with pytest.raises(IrgraphError, match=r"took more than 0.01 s$"):
        isolated(signal.pause, limit_s=0.01)


@pytest.mark.parametrize("mebibytes", ["1", "5", "lots", "-1"])
def test_past_the_memory_limit_the_build_is_clangs(shell, mebibytes):
    shell.write("kernel.c", KERNEL)
    shell.run("clang", "-O2", "-c", "kernel.c", "-o", "plain.o")
    done = shell.run("pcc", "-O2", "-fml-parallelize", "-c", "kernel.c", PCC_MEMORY_LIMIT=mebibytes)
    (line,) = done.stderr.splitlines()
    assert line.startswith("pcc: note: kernel.c is built without threads: ")
    assert "PCC_MEMORY_LIMIT" in line
    assert_same_but_for_record(shell, "kernel.o", "plain.o")
    assert len(list(shell.folder.iterdir())) == 3


def test_one_compile_runs_at_a_time(shell):
    shell.write("a.c", FUSED)
    command = (sys.executable, "-c", COUNTING_PCC, "-O1", "-fml-parallelize", "-c", "a.c")
    assert shell.run(*command).stderr == ""
    assert is_threaded(shell, "a.o")


def test_make_loses_no_token(shell):
    for name in "ab":
        shell.write(f"{name}.c", KERNEL)
    shell.write("Makefile", "all: a.o b.o\na.o:\n\t+$(CC) -c a.c\nb.o:\n\t$(CC) -c b.c\n")
    assert shell.run("make", "-j4", "CC=pcc -O2 -fml-parallelize").stderr == ""
    assert is_threaded(shell, "a.o")
    assert is_threaded(shell, "b.o")
