"""The harness for manifests, on tiny programs. No test here depends on how long one takes."""

import json
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[3] / "benchmarks"
COMPILERS = """\
environment = { LOG = "{folder}/order.txt" }
[compilers]
base = { programs = "base" }
peer = { programs = "peer", inexact = true }
ours = { programs = "ours", stats = true }
"""
THREADED = """\
#include <stdio.h>
double a[1 << 20];
int main(void) {
  for (int i = 0; i < 1 << 20; ++i)
    a[i] = i / 3.0;
  printf("%a\\n", a[1000]);
}
"""


def install(shell, name, **scripts):
    for compiler, script in scripts.items():
        shell.write(f"apps/{compiler}/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)


def measure(shell, manifest, *more, status=0):
    shell.write("apps/manifest", manifest)
    arguments = ["apps/manifest", "--json", "times.json", *more]
    return shell.run(sys.executable, BENCHMARKS / "workloads.py", *arguments, status=status)


def results(shell, workload, key):
    found = json.loads(shell.read("times.json"))["programs"][workload]
    return {compiler: result[key] for compiler, result in found.items()}


def test_runs_rotate_in_fresh_folders_and_the_share_has_its_own(shell):
    script = 'printf {}$PCC_STATS >>"$LOG"; cat in.txt; echo spoilt >>in.txt; echo "$1"'
    stats = "; echo 'pcc: total: 3 us of 12 us on threads' >&2"
    install(shell, "w", base=script.format("b"), peer=script.format("p"))
    install(shell, "w", ours=script.format("o") + stats)
    shell.write("apps/data/in.txt", "input")
    workload = '[workloads.w]\ntitle = "w.c"\ninputs = "data"\narguments = ["it\'s"]'
    table = measure(shell, COMPILERS + workload).stdout
    assert shell.read("apps/order.txt") == b"bpo" + b"pob" + b"obp" + b"o1"
    assert shell.read("apps/data/in.txt") == b"input"
    assert results(shell, "w", "fault") == {"base": None, "peer": None, "ours": None}
    row = [cell.strip() for cell in table.splitlines()[2].split("|")[1:-1]]
    assert (row[0], row[-1]) == ("w.c", "25%")


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        ("echo noise; echo = time 2; echo = 1 in 2 s; echo 5 >out; exit 3", None),
        ("echo = 2 in 1 s; echo 5 >out", "output differs"),
        ("echo = 1 in 1 s; echo 6 >out", "output differs"),
        ("echo = 1 in 1 s", "No such file"),
        ("echo = 1 in 1 s; echo 5 >out; exit 4", "ended with status 4"),
        ("echo noise; : >out", "no results to compare"),
    ],
)
def test_filtered_output_and_files_are_compared(shell, script, fault):
    install(shell, "w", base="echo = 1 in 1 s; echo 5 >out", ours=script)
    filters = "keep = '^='\ndrop = 'time'\nerase = 'in . s'\noutputs = ['out']\nstatuses = [0, 3]"
    manifest = f"{COMPILERS}[workloads.w]\n{filters}"
    done = measure(shell, manifest, "--only=base,ours", "--runs=1", status=1 if fault else 0)
    assert (fault or "No faults.") in done.stdout


def test_a_program_that_passes_the_time_limit_is_not_run_again(shell):
    install(shell, "w", peer="sleep 1000")
    manifest = f"{COMPILERS}[workloads.w]"
    measure(shell, manifest, "--only=peer", "--timeout=0.5", "--free-load", status=1)
    assert results(shell, "w", "fault") == {"peer": "stopped at the time limit"}
    assert results(shell, "w", "seconds") == {"peer": [0.5]}


def test_means_cover_all_and_those_that_have_every_compiler(shell):
    def row(**seconds):
        return {name: {"seconds": [each]} for name, each in seconds.items()}

    programs = {"a": row(base=8, peer=16, ours=4), "b": row(base=8, ours=1)}
    programs["a"]["peer"]["fault"] = "stopped at the time limit"
    table = {"version": 2, "compilers": ["base", "peer", "ours"], "inexact": ["peer"]}
    shell.write("times.json", json.dumps(table | {"loaded": False, "programs": programs}))
    done = shell.run(sys.executable, BENCHMARKS / "tables.py", "times.json", "--chart=speed.svg")
    printed = " ".join(done.stdout.split())
    assert "| a | 8.000 s | over 16.00 s, under 0.50x | 4.000 s, 2.00x |" in printed
    assert "| b | 8.000 s | | 1.000 s, 8.00x |" in printed
    assert "| Geometric mean | 1.00x | | 4.00x |" in printed
    assert "| Geometric mean of the 1 with peer | 1.00x | under 0.50x | 2.00x |" in printed
    assert b">the 1 with peer<" in shell.read("speed.svg")


def test_commands_build_and_pccs_own_statistics_are_read(shell):
    shell.write("apps/w.c", THREADED)
    manifest = """\
environment = { PCC_FORCE_THREADS = "1" }
compilers.clang = { command = "clang -O2" }
compilers.other = { programs = "missing" }
compilers.pcc = { command = "pcc -O2 -fml-parallelize", stats = true }
workloads.w = { build = "{cc} w.c -o {exe} && cp {exe} last", without = ["other"] }
"""
    measure(shell, manifest, "--runs=1", "--threads=2")
    shares = results(shell, "w", "share")
    assert shares.pop("pcc") > 0
    assert shares == {"clang": None}
    table = shell.run(sys.executable, BENCHMARKS / "shares.py", "w=apps/last").stdout
    assert "% |" in table
    assert "| 0.0% |" not in table


@pytest.mark.parametrize(
    ("workload", "option", "complaint"),
    [
        ("argument = []", "w", "w: `argument` is not one of"),
        ("arguments = [1]", "w", "w: `arguments` must be a list[str]"),
        ("keep = '('", "w", "w: '(' is no regular expression"),
        ("without = ['gcc']", "w", "'gcc', which is no compiler"),
        ("without = ['peer']", "--only=peer,ours", "w is without peer, which is the baseline"),
        ("", "v", "has no 'v'"),
        ("", "--programs=gcc=folder", "has no 'gcc'"),
    ],
)
def test_a_mistake_is_named(shell, workload, option, complaint):
    done = measure(shell, f"{COMPILERS}[workloads.w]\n{workload}", option, status=2)
    assert complaint in done.stderr
