"""The analysis keeps to its limit on memory, and to its share of make's jobserver."""

import os
import signal
import subprocess
import sys
from contextlib import closing

import pytest
from irgraph.support.errors import IrgraphError
from irgraph.support.isolation import Worker, isolated, limited
from irgraph.support.jobserver import spare_cores
from irgraph.support.limits import Limits

from tests.conftest import SCRIPTS
from tests.toy_program import KERNEL, THREAD, is_threaded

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


@pytest.mark.parametrize("mebibytes", ["1", "30", "lots", "-1"])
def test_past_the_memory_limit_the_build_is_clangs(shell, mebibytes):
    shell.write("kernel.c", KERNEL)
    shell.run("clang", "-O2", "-c", "kernel.c", "-o", "plain.o")
    done = shell.run("pcc", "-O2", "-fml-parallelize", "-c", "kernel.c", PCC_MEMORY_LIMIT=mebibytes)
    (line,) = done.stderr.splitlines()
    assert line.startswith("pcc: note: kernel.c is built without threads: ")
    assert "PCC_MEMORY_LIMIT" in line
    assert shell.read("kernel.o") == shell.read("plain.o")
    assert len(list(shell.folder.iterdir())) == 3


class Server:
    def __init__(self, style, folder):
        if style == "fifo":
            os.mkfifo(path := folder / "make fifo")
            self.reader = self.writer = os.open(path, os.O_RDWR)
            address = "fifo:" + str(path).replace(" ", "\\ ")
        else:
            self.reader, self.writer = os.pipe()
            os.set_inheritable(self.reader, True)
            address = f"{self.reader},{self.writer}"
        self.flags = f"w -j4 --jobserver-auth={address} -- A=--jobserver-auth=0,0"

    def tokens(self):
        os.write(self.writer, b".")
        found = os.read(self.reader, 99).replace(b".", b"")
        os.write(self.writer, found)
        return sorted(found.decode())


@pytest.fixture(params=["pipe", "fifo"])
def server(request, tmp_path, monkeypatch):
    server = Server(request.param, tmp_path)
    monkeypatch.setenv("MAKEFLAGS", server.flags)
    return server


def test_the_same_tokens_are_given_back(server):
    os.write(server.writer, b"abc")
    with spare_cores(2) as first, spare_cores(2) as second, spare_cores(2) as third:
        assert (first, second, third, server.tokens()) == (2, 1, 0, [])
    assert server.tokens() == ["a", "b", "c"]
    assert os.get_blocking(server.reader)


def test_descriptors_that_are_not_makes_are_left_alone(monkeypatch, tmp_path):
    (tmp_path / "data").write_text("abc")
    with (tmp_path / "data").open("r+") as file:
        os.set_inheritable(number := file.fileno(), True)
        for address in (f"{number},{number}", "998,999", "-2,-2", f"fifo:{file.name}", "other"):
            monkeypatch.setenv("MAKEFLAGS", f"-j4 --jobserver-auth={address}")
            with spare_cores(1) as spare:
                assert spare == 0


def test_with_no_token_one_compile_runs_at_a_time_and_the_object_the_same(shell, monkeypatch):
    monkeypatch.setenv("MAKEFLAGS", "-j4 --jobserver-auth=3,4")
    shell.write("many.c", FUSED)
    command = (sys.executable, "-c", COUNTING_PCC, "-O1", "-fml-parallelize", "-c", "many.c")
    assert shell.run(*command).stderr == ""
    assert is_threaded(shell, "many.o")
    assert "a second process" in shell.run(*command, "-o", "failed.o", MAKEFLAGS="").stderr
    shell.run("pcc", *command[3:], "-o", "free.o", MAKEFLAGS="")
    assert shell.read("many.o") == shell.read("free.o")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGQUIT])
def test_a_stopped_compile_gives_its_tokens_back(shell, server, number):
    # The threaded compile alone reads this pipe, and waits there while the probe holds a token.
    shell.write("many.c", f'#ifdef __PCC_REGION_H\n#include "pipe"\n#endif\n{FUSED}')
    os.write(server.writer, b"abc")
    os.mkfifo(shell.folder / "pipe")
    command = ["env", "--default-signal", SCRIPTS / "pcc", *THREAD, "-O2", "-c", "many.c"]
    inherited = {server.reader, server.writer}
    with (
        subprocess.Popen(command, cwd=shell.folder, pass_fds=inherited) as pcc,
        (shell.folder / "pipe").open("w"),
    ):
        assert len(server.tokens()) < 3
        pcc.send_signal(number)
        assert pcc.wait() == -number
    assert server.tokens() == ["a", "b", "c"]


def test_make_loses_no_token(shell):
    for name in "ab":
        shell.write(f"{name}.c", KERNEL)
    shell.write("Makefile", "all: a.o b.o\na.o:\n\t+$(CC) -c a.c\nb.o:\n\t$(CC) -c b.c\n")
    assert shell.run("make", "-j4", "CC=pcc -O2 -fml-parallelize").stderr == ""
    assert is_threaded(shell, "a.o")
    assert is_threaded(shell, "b.o")
