"""The generator, the timer, and `irgraph corpus` on local processes and on Dask."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from distributed import LocalCluster
from irgraph.cli.app import app
from irgraph.plan.machine import this_machine
from irgraph.support.errors import IrgraphError
from irgraph.training.ranker.compiling import HARNESS, link_steered
from irgraph.training.ranker.dataset import read_samples
from irgraph.training.ranker.generated import Generated, requests_for
from irgraph.training.ranker.generator.draft import FAMILIES, TURNS
from irgraph.training.ranker.generator.nests import CAPACITY, Nest, Size, generate
from irgraph.training.ranker.prepared import prepare
from typer.testing import CliRunner

ONE_OF_EACH = sum(TURNS.get(family, 1) for family in FAMILIES)
SCHEDULES = ("static", "dynamic", "guided", "cyclic")
COLUMNS = """\
static void columns(int n, double a[restrict n][n], const double b[restrict n][n]) {
for (int i = 0; i < n; i++)
for (int j = 0; j < n; j++) a[j][i] += b[j][i] / 3;
}
static void columns_run(const struct input *in) { columns(in->n, in->a, in->b); }
"""
COUNTS = """\
static void counts(int n, unsigned *restrict a, const unsigned *restrict b) {
for (int i = 0; i < n; i++) a[b[i] & 63]++;
}
static void counts_run(const struct input *in) { counts(in->n, in->a, in->b); }
"""
KERNEL = """\
#include "size.h"
void fill(int n, double *a) { for (int i = 0; i < n * SIZE; i++) a[i] = SCALE / (i + 1.0); }
void unused(int n, double *a) { for (int i = 0; i < n; i++) a[i] /= 3; }
"""
MAIN = """\
#include <stdio.h>
#include <stdlib.h>
void fill(int, double *);
static double a[200000];
int main(int count, char **words) {
  if (count < 2) return 3;
  fill(atoi(words[1]), a);
  printf("%a\\n", a[777]);
}
"""


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """The timer refuses a machine whose cores are busy, as they are under other tests."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


def irgraph(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def nest_of(name, source, element="double", n=300):
    return Nest(name, "made_up", source, element, 0, (Size(n, 0, 0, n * n, 0, 0),))


def timed(folder, *nests, **settings):
    step = Generated(nests, **settings)
    step.build(folder)
    return step.time(folder)


def test_a_seed_fixes_the_nests():
    nests = generate(seed=5, count=2 * ONE_OF_EACH)
    assert nests[:7] == generate(seed=5, count=7) != generate(seed=6, count=7)
    assert {nest.family for nest in nests} == set(FAMILIES)
    assert all(0 < size.cells <= CAPACITY for nest in nests for size in nest.sizes)


def test_generated_nests_stay_inside_their_arrays(tmp_path):
    nests = generate(seed=5, count=ONE_OF_EACH)
    (tmp_path / "all.c").write_text(
        '#include "nest.h"\n'
        + "".join(nest.source for nest in nests)
        + f"const nest_function all[] = {{{', '.join(f'{nest.name}_run' for nest in nests)}}};\n"
        + "const nest_function *const builds[] = {all};\n"
    )
    checks = ("-fsanitize=address,signed-integer-overflow,bounds", "-fno-sanitize-recover=all")
    sources = (tmp_path / "all.c", HARNESS / "timer.c")
    link_steered(["-fopenmp", *checks, *sources], tmp_path / "timer")
    requests = "".join(requests_for(n, nest, {"": "0 static"})[0] for n, nest in enumerate(nests))
    done = subprocess.run([tmp_path / "timer"], input=requests, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert len(done.stdout.splitlines()) == len(nests)


def test_every_kind_of_plan_is_timed_with_repeats(tmp_path):
    sample = timed(tmp_path, nest_of("columns", COLUMNS), nest_of("counts", COUNTS, "unsigned"))
    columns, counts = sample.nests
    threaded = {f"{schedule} @{depth}" for schedule in SCHEDULES for depth in (0, 1)}
    assert {"serial", *threaded, "static collapse(2) @0", "restructured"} <= set(columns.times)
    assert "interchange" in columns.rivals[0].details
    assert {"static atomic @0", "dynamic critical @0"} <= set(counts.times)
    assert all(2 <= len(rounds) <= 5 for (rounds,) in columns.times.values())
    assert sample.machine == this_machine()
    assert len(list(prepare(sample, sample.nests))) == 2


def test_a_forced_schedule_reaches_the_run_time_library(tmp_path, monkeypatch):
    (tmp_path / "blocks.c").write_text(
        "#include <pcc_region.h>\n#include <stdio.h>\n"
        "int main(void) { static __pcc_site site;"
        "__pcc_region *region = __pcc_open(&site, 100000, 1000000000, __pcc_forced);"
        "long blocks = 0; __pcc_launch(region, 0, 0);"
        "while (__pcc_record(region, blocks)) ++blocks;"
        'printf("%ld", blocks); }'
    )
    link_steered([tmp_path / "blocks.c"], tmp_path / "blocks")
    monkeypatch.setenv("OMP_NUM_THREADS", "2")

    def blocks(schedule):
        monkeypatch.setenv("IRGRAPH_SCHEDULE", schedule)
        return int(subprocess.check_output([tmp_path / "blocks"]))

    assert blocks("static") == 16 < min(map(blocks, SCHEDULES[1:]))


def test_timing_notices_a_build_with_another_result(tmp_path):
    # The macro BUILD is the one thing that differs between the builds.
    source = "#define TEXT(x) #x\n#define NAME(x) TEXT(x)\n" + COLUMNS.replace(
        "b[j][i] / 3", "NAME(BUILD)[5]"
    )
    with pytest.raises(IrgraphError, match="a plan changed the result"):
        timed(tmp_path, nest_of("columns", source))


def test_a_device_is_timed_against_the_heuristic_only_if_it_is_there(tmp_path, monkeypatch):
    step = Generated((nest_of("columns", COLUMNS),), device=("-fopenmp-targets=x86_64-linux-gnu",))
    step.build(tmp_path)
    sample = step.time(tmp_path)
    (prepared,) = prepare(sample, sample.nests)
    assert set(prepared.nest.times) == {"serial", "static @0", "restructured", "target"}
    assert [posed.names for posed in prepared.replacements] == [
        ["serial", "static", "restructured", "target"]
    ]
    monkeypatch.setenv("OMP_TARGET_OFFLOAD", "disabled")
    with pytest.raises(IrgraphError, match="no plan runs on the device"):
        step.time(tmp_path)


def test_a_killed_run_goes_on_from_its_finished_steps(tmp_path):
    data, work = tmp_path / "data.jsonl", tmp_path / "data.jsonl.work"
    small_files = (
        "from irgraph.cli import app; from irgraph.training.ranker import corpus_command; "
        "corpus_command.NESTS_PER_FILE = 1; app.main()"
    )
    command = [sys.executable, "-c", small_files, "corpus", data, "--nests", "4", "--seed", "4"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as first:
        while not (kept := list(work.glob("*/times.jsonl"))):
            assert first.poll() is None
            time.sleep(0.005)
        workers = psutil.Process(first.pid).children()
        first.send_signal(signal.SIGKILL)
    assert workers
    for worker in workers:
        with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
            worker.wait(2)
        assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE
    before = kept[0].read_bytes(), kept[0].stat().st_mtime_ns
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert (kept[0].read_bytes(), kept[0].stat().st_mtime_ns) == before
    assert "Timing" in shown
    names = [nest.name for sample in read_samples(data) for nest in sample.nests]
    assert names == [nest.name for nest in generate(4, 4)]


def test_a_dask_cluster_does_the_work(tmp_path):
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as cluster:
        irgraph("corpus", tmp_path / "data", "--nests", 2, "--cluster", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks == 2  # one build and one timing
    (sample,) = read_samples(tmp_path / "data")
    assert len(sample.nests) == 2


@pytest.fixture
def build(tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include" / "size.h").write_text("#define SIZE 1000\n")
    (tmp_path / "kernel.c").write_bytes(KERNEL.encode() + b'const char *note = "caf\xe9";\n')
    (tmp_path / "main.c").write_text(MAIN)
    entries = [
        {"directory": ".", "file": name, "command": f"cc -O2 -Iinclude -DSCALE=2 -c {name} -o x.o"}
        for name in ("kernel.c", "main.c")
    ]
    (tmp_path / "compile_commands.json").write_text(json.dumps(entries))
    return tmp_path


def test_the_nests_that_a_builds_program_reaches_are_timed(build):
    irgraph("corpus", build / "data", "-p", build, "--run-with", "200")
    (sample,) = read_samples(build / "data")
    assert [nest.name for nest in sample.nests] == ["loop 0 of kernel.c, in fill"]
    assert set(sample.nests[0].times) == {"serial", *(f"{each} @0" for each in SCHEDULES)}
    assert sample.flags == ["-O2"]
    assert b"caf\xe9" in os.fsencode(sample.source)
    for source in [*build.glob("*.c"), *build.glob("include/*")]:
        source.unlink()
    assert len(list(prepare(sample, sample.nests))) == 1


def test_a_program_that_fails_is_named(build):
    with pytest.raises(IrgraphError, match=r"kernel\.c ended with status 3; does it need --run"):
        irgraph("corpus", build / "data", "-p", build)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("no/out",), "there is no folder no"),
        (("out", "--run-with", "1"), "--run-with needs -p"),
        (("out", "-p", "."), "cannot read compile_commands.json"),
        (("out", "--", "-fplugin=x.so"), "cannot be built with -fplugin"),
        (("out", "--cluster", "nonsense://x"), "cannot reach the Dask scheduler"),
        (("out", "--model", "mv-gnn", "--cluster", "x"), "--cluster does not apply"),
    ],
)
def test_corpus_names_what_is_wrong(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(IrgraphError, match=message):
        irgraph("corpus", *arguments)
    assert not Path("out").exists()


def test_corpus_does_not_overwrite_a_source_file(tmp_path):
    source = tmp_path / "app.c"
    source.write_text(MAIN)
    with pytest.raises(IrgraphError, match="is not a data set"):
        irgraph("corpus", str(source), "--nests", "1")
    assert source.read_text() == MAIN
