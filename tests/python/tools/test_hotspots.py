"""`irgraph hotspots`. Real samples vary, so exact shares are checked on made-up ones."""

import json
from pathlib import Path

import pytest
from irgraph.report.blockers import is_blocked
from irgraph.report.obstacles import time_step
from irgraph.report.project import Details, Entry, Key, Project
from irgraph.report.records import LoopRecord, plain_reason
from irgraph.tools.hotspots import placing
from irgraph.tools.hotspots.code_files import CodeFile, Function
from irgraph.tools.hotspots.sampling import Run, Sample, sample_command
from irgraph.tools.hotspots.shares import measure
from irgraph.tools.hotspots.summary import summary
from irgraph.tools.hotspots.traces import Location, trace_samples
from irgraph.tools.project.compilation import compilation_of
from irgraph.tools.project.finding import Build
from irgraph.tools.project.loop_stats import loop_stats

MAIN = """#include <math.h>
#include <stdio.h>
double settle(double), a[40000];
static long fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
int main(void) {
  int steps; double sum = 0;
  if (scanf("%d", &steps) != 1)
    while (getchar() != EOF) {}
  for (int t = 0; t < steps; ++t) {
    for (int i = 0; i < 40000; ++i) a[i] = sin(a[i] + i);
    for (int i = 0; i < 1000; ++i) sum += settle(a[i]);
  }
  printf("result %ld %g\\n", fib(steps - 64), sum);
  return 3;
}
"""
LIBRARY = """#include <math.h>
double settle(double x) {
  for (int k = 0; k < 40; ++k) x = cos(x + k);
  return x;
}
"""


@pytest.mark.usefixtures("ptrace")
def test_an_ordinary_build_is_measured_through_a_script(shell):
    shell.write("main.c", MAIN)
    shell.write("lib/settle.c", LIBRARY)
    build = "pcc -O2 -fml-parallelize"
    shell.run("sh", "-ec", f"cd lib; {build} -c settle.c; ar rc libsettle.a settle.o")
    shell.run(*build.split(), "main.c", "lib/libsettle.a", "-lm", "-static", "-o", "program")
    command = "irgraph", "hotspots", "--json", "--html", "page.html", "--", "sh", "-c"
    threads = {"PCC_FORCE_THREADS": "1", "OMP_NUM_THREADS": "2"}
    done = shell.run(*command, "cat | ./program", stdin="100", status=3, **threads)
    assert done.stderr.startswith("result 14930352 ") and done.stderr.count("\n") == 1
    loops = {(it["file"], it["line"]): it for it in json.loads(done.stdout)["loops"]}
    recursion, unused, steps, threaded, ordered = (loops["main.c", n] for n in (4, 8, 9, 10, 11))
    assert [it for it in loops.values() if it["ran_on_threads"]] == [recursion, threaded, ordered]
    assert unused["share"] == 0
    assert min(recursion["share"], threaded["share"]) > 0.02
    assert loops["lib/settle.c", 3]["share"] > ordered["share"] / 2 > 0.02
    # Nearly all of this is in libm, and some is on a worker.
    assert steps["share"] == pytest.approx(threaded["share"] + ordered["share"], abs=0.1)
    assert steps["share"] + recursion["share"] > 0.7
    assert b"of the time" in shell.read("page.html")


@pytest.mark.usefixtures("ptrace")
def test_signals_reach_the_command_and_its_orphans_go_on(tmp_path):
    late, go = tmp_path / "late", tmp_path / "go"
    script = f"mkfifo {late} {go}; (read x < {go}; /bin/echo on > {late}) & kill -TERM $$"
    assert sample_command(["sh", "-c", script], moves_output=False).status == -15
    go.write_text("\n")
    assert late.read_text() == "on\n"


@pytest.mark.parametrize(
    ("name", "why"), [("./absent", "there is no such program"), ("./text", "it is not executable")]
)
def test_a_command_that_cannot_run_is_an_error(shell, name, why):
    shell.write("text", "")
    said = shell.run("irgraph", "hotspots", "--", name, status=1).stderr
    assert said == f"irgraph: error: cannot run {name}: {why}\n"


@pytest.mark.usefixtures("ptrace")
def test_a_crash_a_lost_source_and_a_missing_page_are_told(shell):
    source = shell.write("a.c", MAIN.replace("return 3", "__builtin_trap()") + LIBRARY)
    shell.run("pcc", "-O2", "-fml-parallelize", "a.c", "-lm")
    source.unlink()
    command = "irgraph", "hotspots", "--html", "page.html", "--", "./a.out"
    done = shell.run(*command, stdin="50", status=None)
    assert done.returncode > 128
    for words in ("ended by a signal", "a.c is gone", "page.html is not written"):
        assert words in done.stderr


def test_code_built_with_g_is_not_compiled_again(shell, monkeypatch):
    shell.write("a.c", MAIN + LIBRARY)
    shell.run("pcc", "-O2", "-g", "-fml-parallelize", "a.c", "-lm")
    module = CodeFile(shell.folder / "a.out")
    starts = [it.address for it in module.functions if it.source == "a.c"]
    monkeypatch.delattr(placing, "_twins")
    origin = Build([compilation_of(shell.folder / "a.c", ())])
    assert set(map(bool, placing.place_addresses(module, origin, starts).values())) == {True, False}


def measured(stats, more=()):
    """Two outer loops call the same threaded one, and the first has a serial loop too."""
    first, second, serial, threaded = (Key("/a.c", line, 1, 0) for line in (1, 2, 3, 4))
    loops = {"first": first, "second": second, "serial": serial, "threaded": threaded}
    located = {
        (name.encode(), 0): Location("a", Function(0, 1, name, "a.c", False), True, (key,))
        for name, key in loops.items()
    } | {
        (name.encode(), 0): Location("a", Function(0, 1, name, "pool.c", False), False, ())
        for name in ("take_part", "run_worker")
    }
    stacks = [
        *("first serial", "first serial", "first take_part threaded", "run_worker threaded"),
        *("first serial", "first serial", "run_worker", "run_worker threaded"),
        *("second take_part threaded", "run_worker threaded", "second take_part threaded"),
        *more,
    ]
    frames = (tuple((name.encode(), 0) for name in reversed(it.split())) for it in stacks)
    samples = [Sample(1, 1000, False, it) for it in frames]
    reason = plain_reason("carried-scalar", "'x'")
    records = {
        key: LoopRecord(*key[:3], name, "proved", reason=reason) for name, key in loops.items()
    }
    records[second] = time_step(records[second], [reason])
    records[threaded] = LoopRecord(*threaded[:3], "threaded", "proved", "parallel")
    entries = tuple(Entry(key, record, Details()) for key, record in records.items())
    run, project = Run(0, 1, samples, loop_stats(stats)), Project(Path("/"), entries, (), (), ())
    return measure(run, project, trace_samples(samples, located), has_threads=True)


def test_a_workers_time_goes_to_the_loops_of_its_caller():
    found = measured(b"pcc: a.c:4: 9 entries, 9 threaded, 1 us; 10.0% of 1 us in order\n")
    assert [it.record.share for it in found.project.entries] == [0.6, 0.4, 0.4, 0.6]
    assert found.serial_share == pytest.approx(0.4 + 0.1 * 0.6)
    text = "\n".join(line.plain for line in summary(found))
    assert "60%  inside   /a.c:1" in text
    assert text.count("[carried-scalar]") == 1
    assert "2.0x on 16, 2.1x on 64" in text


@pytest.mark.parametrize(("own", "is_step"), [(3, True), (5, False)])
def test_a_loop_that_holds_its_time_itself_is_no_time_step(own, is_step):
    found = measured(b"pcc: a.c:4: 9 entries, 9 threaded, 1 us\n", ["second"] * own)
    assert is_blocked(found.project.entries[1].record) != is_step
    text = "\n".join(line.plain for line in summary(found))
    assert ("inside   /a.c:2" in text) == is_step
    assert "inner-loop-chosen" not in text


def test_a_refusal_names_the_check_that_failed():
    found = measured(b"pcc: a.c:4: 9 entries, 2 threaded, 1 us; 7 guard; 7 failed: n > 0\n")
    assert found.project.entries[-1].record.refusal == "its run-time check failed at 'n > 0'"
