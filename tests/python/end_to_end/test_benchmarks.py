"""The harness, on programs that report a made-up time: no test here depends on a clock."""

import json
import sys
from pathlib import Path

import pytest
from pytest import approx

COMPARE = (sys.executable, Path(__file__).parents[3] / "benchmarks" / "compare.py")
PROGRAM = """\
#include <stdio.h>
int main(void) {
  fprintf(fopen("order.txt", "a"), "%d", SECONDS);
  printf("answer %d\\ntook %d s\\n", ANSWER, SECONDS);
}
"""
BASE = ("--compiler", "slow=clang -DSECONDS=6 -DANSWER=1", "--time-pattern", r"took (\d+) s")


@pytest.fixture(autouse=True)
def program(shell):
    shell.write("it's {cc}.c", PROGRAM)


def compare(shell, other, *more, status=0):
    arguments = [*BASE, "--compiler", f"other={other}", *more, "it's {cc}.c"]
    return " ".join(shell.run(*COMPARE, *arguments, status=status).stdout.split())


def test_runs_are_interleaved_and_give_a_ratio(shell):
    table = compare(shell, "clang -DSECONDS=2 -DANSWER=1", "--json", "times.json")
    assert "| it's {cc} | 6.000 s | 2.000 s, 3.00x |" in table
    assert "| Geometric mean | 1.00x | 3.00x |" in table
    assert shell.read("order.txt") == b"62" + b"26" + b"62"
    (results,) = json.loads(shell.read("times.json"))["programs"].values()
    assert results["other"] == {
        "seconds": [2, 2, 2],
        "megabytes": approx(2, abs=2),
        "fault": None,
        "share": None,
    }


def test_a_peer_may_print_other_bits_and_builds_can_be_timed_later(shell):
    common = [*BASE, "--compiler", "polly=clang -DSECONDS=3 -DANSWER=2", "--keep", "builds"]
    shell.run(*COMPARE, *common, "--step", "build", "it's {cc}.c")
    assert not (shell.folder / "order.txt").exists()
    timing = ["--step", "time", "--build", "false", "--chart", "speed.svg", "--load", "--runs", "1"]
    assert "2.00x, other bits" in shell.run(*COMPARE, *common, *timing, "it's {cc}.c").stdout
    assert b">it's {cc}<" in shell.read("speed.svg")


def test_a_share_gives_amdahls_bounds(shell):
    shares = COMPARE[1].with_name("shares.py")
    stats = "pcc: a.c:1: 1 entries, 0 threaded, 5 us; 1 one-thread\npcc: total: 0 us of 10 us"
    table = shell.run(sys.executable, shares, f"half=echo '{stats}' >&2").stdout
    assert "| 50.0% | 1.3x | 1.9x | 2.0x |" in table


@pytest.mark.parametrize(
    ("seconds", "mean", "status"), [(3, "2.00x (target 1.7x)", 0), (4, "1.50x (MISSES 1.7x)", 1)]
)
def test_the_serial_share_adds_the_ordered_part_to_the_time_outside(shell, seconds, mean, status):
    stats = (
        "pcc: a.c:1: 2 entries, 2 threaded, 400 us; 10.0% of 750 us in order; 1 lost-time\n"
        "pcc: a.c:9: 1 entries, 1 threaded, 100 us\n"
        "pcc: total: 500 us of 550 us in these loops"
    )
    options = ["--compiler", f"other=clang -DSECONDS={seconds} -DANSWER=1", "--threads", "2"]
    options += ["--runs", "1", "--run", f"{{exe}}; echo '{stats}' >&2", "it's {cc}.c"]
    ordered = COMPARE[1].with_name("ordered.py")
    table = " ".join(
        shell.run(sys.executable, ordered, *BASE, *options, status=status).stdout.split()
    )
    assert f"| 6.00 s | {6 / seconds:.2f}x | 12.5% | 8.0x |" in table
    assert f"| Geometric mean | | {mean} |" in table


def test_other_output_gets_no_ratio(shell):
    table = compare(shell, "clang -DSECONDS=2 -DANSWER=2", status=1)
    assert "OUTPUT DIFFERS" in table
    assert "3.00x" not in table


def test_a_failed_build_is_reported(shell):
    table = compare(shell, "clang", status=1)
    assert "| FAILED |" in table
    assert "undeclared identifier" in table
