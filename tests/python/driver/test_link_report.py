"""Reports and remarks give the decisions as they stand after a link."""

import json

import pytest
from irgraph.report.records import read_report

from tests.several_files import FILES, NOISY_STEP, write_files
from tests.toy_program import KERNEL

PCC = ("pcc", "-O2", "-fml-parallelize")
OBJECTS = ("main.o", "work.o", "step.o")
REPORT = "-fml-report=report.json"
PRINTER = """\
#include <math.h>
#include <stdio.h>
void show(int n) {
  for (int i = 0; i < n; i++) {
    double x = i;
    for (int k = 0; k < 500; k++)
      x = sin(x) + 1;
    printf("%d\\n", (int)x);
  }
}
"""


@pytest.fixture(autouse=True)
def sources(shell):
    write_files(shell)


def by_place(shell, path="report.json"):
    report = shell.folder / path
    files = sorted(report.iterdir()) if report.is_dir() else [report]
    loops = [loop for file in files for loop in read_report(file)]
    found = {(loop.file, loop.line): loop for loop in loops}
    assert len(found) == len(loops)
    return found


def assert_hot_loop_is_threaded(loops):
    hot = loops["main.c", 7]
    assert (hot.decision, hot.reason, hot.function) == ("parallel", None, "main")
    assert "other-file" in hot.ordered.effects
    assert hot.ordered.obstacle == "unknown-call"


@pytest.mark.parametrize("path", ["report.json", "reports"])
def test_a_link_amends_the_compiles_and_a_later_one_takes_that_back(shell, path):
    (shell.folder / "reports").mkdir()
    flag = f"-fml-report={path}"
    shell.run(*PCC, flag, "-c", *FILES)
    compiled = by_place(shell, path)
    assert compiled["main.c", 7].reason.remedy.startswith("the link may still thread this loop")

    assert shell.run("pcc", flag, *OBJECTS).stderr == ""
    linked = by_place(shell, path)
    assert linked.keys() == compiled.keys()
    assert_hot_loop_is_threaded(linked)
    assert linked["main.c", 8].decision == "nested"
    assert linked["main.c", 10] == compiled["main.c", 10]
    assert [it.code for it in linked["work.c", 3].obstacles] == ["carried-scalar", "mostly-ordered"]

    shell.write("other.c", "int main(void) {}")
    shell.run("clang", "-c", "other.c")
    shell.run("pcc", flag, "other.o", "-o", "other")
    assert by_place(shell, path) == linked

    shell.write("step.c", NOISY_STEP)
    shell.run("clang", "-c", "step.c")
    shell.run("pcc", flag, *OBJECTS)
    again = by_place(shell, path)
    assert (again["main.c", 7].decision, again["main.c", 8].decision) == ("serial", "serial")
    assert "link" not in again["main.c", 7].reason.remedy


def test_a_link_alone_lists_every_loop_with_threads(shell):
    shell.write("kernel.c", KERNEL)
    shell.write("show.c", PRINTER)
    shell.run(*PCC, "-c", *FILES, "show.c")
    shell.run(*PCC, "-fml-policy=all", "-c", "kernel.c")
    for _ in range(2):
        shell.run("pcc", REPORT, *OBJECTS, "kernel.o", "show.o", "-lm")
        loops = by_place(shell)
        assert_hot_loop_is_threaded(loops)
        threaded = {place for place, loop in loops.items() if loop.decision == "parallel"}
        assert threaded == {("main.c", 7), ("kernel.c", 2), ("show.c", 4)}
    assert (loops["kernel.c", 2].function, loops["kernel.c", 2].column) == ("fill", 3)
    assert "output" in loops["show.c", 4].ordered.effects
    assert loops["work.c", 3].reason
    report = json.loads(shell.read("report.json"))
    assert (report["version"], sum(report["sources"].values())) == (1, len(loops))


def test_one_command_gives_each_loop_its_last_decision(shell):
    said = shell.run(*PCC, REPORT, "-Rpass=ml-parallelize", "-Rpass-missed=ml-par", *FILES).stderr
    assert_hot_loop_is_threaded(by_place(shell))
    (remark,) = (line for line in said.splitlines() if line.startswith("main.c:7:3: remark"))
    assert "loop threaded with" in remark


def test_sources_of_one_name_are_told_apart(shell):
    shell.write("a/main.c", FILES["main.c"].replace("main(", "unused(").replace("work(", "sin("))
    shell.write("b/main.c", FILES["main.c"])
    for folder in "ab":
        shell.run(*PCC, REPORT, "-w", "-c", f"{folder}/main.c", "-o", f"{folder}.o")
    before = by_place(shell)
    shell.run(*PCC, REPORT, "a.o", "b.o", "work.c", "step.c", "-lm")
    after = by_place(shell)
    assert after["b/main.c", 7].ordered
    assert after["a/main.c", 7] == before["a/main.c", 7]


def test_no_note_calls_a_promised_loop_serial_if_the_link_threads_it(shell):
    loop = "#pragma pcc independent\nfor (int i = 0; i < n; i++) s += work(i);"
    shell.write(
        "sum.c", f"double work(double);\ndouble sum(int n, double s) {{\n{loop} return s; }}"
    )
    assert "despite" in shell.run(*PCC, "-c", "sum.c").stderr
    assert shell.run(*PCC, "sum.c", *FILES).stderr == ""


def test_a_link_has_remarks(shell):
    shell.run(*PCC, "-c", *FILES)
    threaded = shell.run("pcc", "-Rpass=ml-parallelize", *OBJECTS).stderr
    assert threaded.startswith("main.c:7:3: remark: loop threaded with ")
    missed = shell.run("pcc", "-Rpass-missed=ml-parallelize", *OBJECTS).stderr
    assert missed.startswith("work.c:3:3: remark: loop kept serial: ")
    assert "work.c" not in threaded


def test_a_link_overwrites_nothing_but_a_report(shell):
    shell.run("clang", "-c", *FILES)
    assert "is not a report" in shell.run("pcc", "-fml-report=main.c", *OBJECTS, status=1).stderr
