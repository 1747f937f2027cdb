"""Tuning, with programs whose time is made up, and the tuning file as builds read it."""

import json
import os
import random
import select
from functools import partial

import pytest
from irgraph.compiler.tuning import Offer
from irgraph.legality.judging import analyse
from irgraph.plan.tuning import Tuned, loop_keys, read_tuning, write_tuning
from irgraph.support.errors import IrgraphError
from irgraph.tools.project.launching import Launch
from irgraph.tools.project.programs import Subject
from irgraph.tools.tune.search import Search
from irgraph.tools.tune.trials import Run, Trials

PROGRAM = """\
#include <stdio.h>
static unsigned cells[2000000];
int main(int argc, char **argv) {
  for (int i = 0; i < 2000000; i++)
    cells[i] = (i + argc) * 2654435761u % 1000003;
  printf("%u\\n", cells[77777]);
}
"""
ON_THREADS = {"PCC_FORCE_THREADS": "1", "OMP_NUM_THREADS": "2"}
# A schedule changes no output, so this stands between a loop and the library, and counts blocks.
COUNTER = """\
#include <stdio.h>
__attribute__((weak)) const void *__real___pcc_next_block(void *);
static _Atomic int blocks;
const void *__wrap___pcc_next_block(void *member) {
  const void *block = __real___pcc_next_block(member);
  blocks += block != 0;
  return block;
}
__attribute__((destructor)) static void show(void) { printf("%d\\n", blocks); }
"""
BUILD = ("pcc", "-fml-parallelize", "-fml-policy=heuristic", "-Rpass=ml-parallelize", "-c", "a.c")


class MadeUpTrials:
    """An outer loop, and an inner one whose plans show only once the outer yields to it."""

    build_s = 60

    def __init__(self, folder, times, wrong=None):
        self.sources, self.times, self.wrong = [str(folder / "a.c")], times, wrong

    def use(self, plans):
        self.plans = tuple(each.plan for each in plans.values())
        self.offers = {"o": Offer("o", "a.c", "f", 1, ["static", "guided", "inner"], self.sources)}
        if "inner" in self.plans:
            self.offers["i"] = Offer("i", "a.c", "f", 2, ["static", "cyclic"], self.sources)

    rebuild = use

    def use_serial(self):
        self.use({})

    def rebuild_s(self, _):
        return 30

    def run(self):
        return Run((0, (b"%d" % (self.wrong in self.plans),)), self.times(self.plans), b"")

    def measure(self):
        return self.run(), []


def tuned(trials):
    search = Search(trials, top=3, runs=3)
    search.estimate()
    search.run()
    search.store()


def test_the_search_keeps_clear_winners_and_other_files_entries(tmp_path, capsys):
    store = tmp_path / "pcc-tuning.json"
    write_tuning(store, {"old": Tuned("static", "a.c", "g", 9), "b": Tuned("serial", "b.c", "", 1)})
    seconds = {("guided",): 9.9, ("inner",): 8, ("inner", "cyclic"): 6}
    tuned(MadeUpTrials(tmp_path, lambda plans: seconds.get(plans, 10)))
    plans = {key: each.plan for key, each in read_tuning(store).items()}
    assert plans == {"b": "serial", "o": "inner", "i": "cyclic"}
    assert "about 7 minutes: 2 more plans for 1 loop" in capsys.readouterr().out.splitlines()[1]


def test_noise_has_no_winner_and_hides_no_large_gain(tmp_path):
    noise = partial(random.Random(1).uniform, 8, 12)
    for _ in range(50):
        tuned(MadeUpTrials(tmp_path, lambda _: noise()))
    assert not (tmp_path / "pcc-tuning.json").exists()
    tuned(MadeUpTrials(tmp_path, lambda plans: noise() - 4 * ("guided" in plans)))
    assert read_tuning(tmp_path / "pcc-tuning.json")["o"].plan == "guided"


def test_other_output_stops_the_search(tmp_path):
    with pytest.raises(IrgraphError, match=r"'guided' at a\.c:1 differs"):
        tuned(MadeUpTrials(tmp_path, lambda _: 1, wrong="guided"))


def test_a_schedule_is_tried_without_a_build(shell, monkeypatch):
    shell.write("a.c", PROGRAM)
    shell.write("counter.c", COUNTER)
    monkeypatch.chdir(shell.folder)
    build = "echo >> builds; pcc -fml-parallelize a.c counter.c -Wl,--wrap=__pcc_next_block"
    trials = Trials(Subject(build, "./a.out", ()), shell.folder, b"", None, 60)
    trials.rebuild({})
    ((key, offer),) = trials.offers.items()

    def blocks(plan):
        trials.use({key: Tuned(plan, offer.file, offer.function, offer.line)})
        return int(trials.run(**ON_THREADS).output[1][-1])

    assert (blocks("dynamic,50000"), blocks("cyclic,20000")) == (40, 100)
    assert shell.read("builds") == b"\n"


def test_a_build_command_is_tuned_and_left_built(shell):
    shell.write("src/a.c", PROGRAM)
    build = ("--build", "pcc -fml-parallelize src/a.c", "--run", "./a.out; date +%N")
    assert "--ignore" in shell.run("irgraph", "tune", *build, status=1).stderr
    done = shell.run("irgraph", "tune", *build, "--ignore", r"^\d{9}$", "--top", "2", "--runs", "1")
    assert "tuning will take about" in done.stdout.splitlines()[1]
    assert "1 threaded" in shell.run("./a.out", PCC_STATS="1", **ON_THREADS).stderr
    assert (
        "must recompile"
        in shell.run("irgraph", "tune", "--build", "true", "--run", "true", status=1).stderr
    )


def test_a_run_that_times_out_leaves_no_process(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    command = ["/bin/sh", "-c", f"exec >'{pipe}'; echo started; sleep 60; true"]
    with pytest.raises(IrgraphError, match="still running"):
        Launch(command, tmp_path).run(tmp_path, b"", {}, 2)
    assert os.read(reader, 100) == b"started\n"
    # The pipe ends only when its last writer has gone.
    assert select.select([reader], [], [], 30)[0]
    os.close(reader)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("a.c --timeout inf", "--timeout"),
        ("--build true --run true -p .", "give either FILE"),
        ("a.c", "is damaged"),
    ],
)
def test_bad_input_gets_a_message(shell, arguments, complaint):
    shell.write("a.c", PROGRAM)
    entry = {"plan": "static", "file": ["a.c"], "function": "main", "line": 4}
    shell.write("pcc-tuning.json", json.dumps({"version": 1, "loops": {"key": entry}}))
    done = shell.run("irgraph", "tune", *arguments.split(), status=None, NO_COLOR="1")
    assert done.returncode
    assert complaint in done.stderr
    assert "Traceback" not in done.stderr


def test_a_build_follows_the_file_only_while_it_applies(shell):
    source, store = shell.write("a.c", PROGRAM), shell.folder / "pcc-tuning.json"
    (key,) = loop_keys(analyse(source, []).unit.sites).values()
    write_tuning(store, {key: Tuned("dynamic,1024", "a.c", "main", 4)})
    shell.write("a.c", "\n// moved\n" + PROGRAM.replace("i++)", "i++ )"))
    assert "schedule(dynamic, 1024)" in shell.run(*BUILD).stderr

    shell.write("a.c", PROGRAM.replace("1000003", "1000033"))
    assert "for simd [" in shell.run(*BUILD).stderr
    shell.write("a.c", PROGRAM.replace("static unsigned", "static volatile unsigned"))
    assert shell.run(*BUILD).stderr == ""
    shell.write("a.c", PROGRAM)
    write_tuning(store, {key: Tuned("static collapse(2)", "a.c", "main", 4)})
    assert "for simd [" in shell.run(*BUILD).stderr

    for text, cause in (('{"version": 2}', "has version 2"), ('{"version": 1, "lo', "is damaged")):
        store.write_text(text)
        note, remark = shell.run(*BUILD).stderr.splitlines()
        assert note.startswith("pcc: note: building without tuned plans: ")
        assert cause in note
        assert "loop threaded" in remark
