"""Tuning, with programs whose time is made up, and the tuning file as builds read it."""

import json
import os
import select

import pytest
from irgraph.compiler.tuning import Offer
from irgraph.legality.judging import analyse
from irgraph.plan.tuning import Tuned, loop_keys, read_tuning, write_tuning
from irgraph.support.errors import IrgraphError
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
BUILD = ("pcc", "-fml-parallelize", "-fml-policy=heuristic", "-Rpass=ml-parallelize", "-c", "a.c")


class MadeUpTrials:
    """An outer loop, and an inner one whose plans show only once the outer yields to it."""

    def __init__(self, store, wrong=None):
        self.store, self.wrong = str(store), wrong

    def prepare(self, plans, *, serial=False):
        self.plans = tuple(each.plan for each in plans.values())
        offers = {"o": Offer("o", "a.c", "f", 1, ["static", "guided", "inner"], self.store)}
        if "inner" in self.plans:
            offers["i"] = Offer("i", "a.c", "f", 2, ["static", "cyclic"], self.store)
        return offers

    def run(self):
        seconds = {("guided",): 9.9, ("inner",): 8, ("inner", "static"): 8, ("inner", "cyclic"): 6}
        return Run((0, (b"%d" % (self.wrong in self.plans),)), seconds.get(self.plans, 10), b"")

    def shares(self):
        return {}


def test_the_search_keeps_clear_winners_and_other_files_entries(tmp_path):
    store = tmp_path / "pcc-tuning.json"
    write_tuning(store, {"old": Tuned("static", "a.c", "g", 9), "b": Tuned("serial", "b.c", "", 1)})
    search = Search(MadeUpTrials(store), top=3, runs=1)
    search.run()
    search.store()
    plans = {key: each.plan for key, each in read_tuning(store).items()}
    assert plans == {"b": "serial", "o": "inner", "i": "cyclic"}


def test_other_output_stops_the_search(tmp_path):
    with pytest.raises(IrgraphError, match=r"'guided' at a\.c:1 differs"):
        Search(MadeUpTrials(tmp_path / "none", wrong="guided"), top=3, runs=1).run()


def test_a_build_command_is_tuned_and_left_built(shell):
    shell.write("src/a.c", PROGRAM)
    build = ("--build", "pcc -fml-parallelize src/a.c", "--run", "./a.out; date +%N")
    assert "--ignore" in shell.run("irgraph", "tune", *build, status=1).stderr
    shell.run("irgraph", "tune", *build, "--ignore", r"^\d{9}$", "--top", "2", "--runs", "1")
    assert json.loads(shell.read("src/pcc-tuning.json"))["version"] == 1
    assert (
        "must recompile"
        in shell.run("irgraph", "tune", "--build", "true", "--run", "true", status=1).stderr
    )


def test_a_run_that_times_out_leaves_no_process(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    command = ["/bin/sh", "-c", f"exec >'{pipe}'; echo started; sleep 60; true"]
    with pytest.raises(IrgraphError, match="still running"):
        Trials(lambda _: None, command, tmp_path, b"", None, 2).run()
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
