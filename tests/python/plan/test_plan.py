"""Which plans compete, and what each policy makes of them."""

from pathlib import Path

import pytest
from irgraph.legality.judging import Analysis, analyse
from irgraph.plan.candidates import loop_candidates
from irgraph.plan.plans import Threads
from irgraph.plan.questions import about_threads
from irgraph.plan.threads.choose import choose, choose_all, settle

SOURCE = """\
void square(int n, double a[restrict n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) a[i][j] = i + j;
}
void triangle(int n, double a[restrict n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++) a[i][j] = i + j;
}
void three_rows(int n, double a[restrict 3][n]) {
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < n; j++) a[i][j] = i + j;
}
void running(int n, double a[restrict n][n]) {
  for (int i = 1; i < n; i++)
    for (int j = 0; j < n; j++) a[i][j] = a[i - 1][j] + 1;
}
void tiny(double *a) {
  for (int i = 0; i < 8; i++) a[i] = i;
}
"""


@pytest.fixture(scope="module")
def analysis(tmp_path_factory: pytest.TempPathFactory) -> Analysis:
    source = Path(tmp_path_factory.mktemp("plan"), "nests.c")
    source.write_text(SOURCE)
    return analyse(source, ["-O2"])


def outcomes(choices, function):
    return [
        choice.plans[0].text if choice.plans else choice.declined or choice.decision
        for choice in choices
        if choice.loop.site.function == function
    ]


def test_only_legal_loops_of_some_size_compete(analysis):
    found = {
        competing.loop.site.line: [option.name for option in about_threads(competing).options]
        for competing in loop_candidates(analysis.loops)
    }
    schedules = ["static", "dynamic", "guided", "cyclic"]
    assert list(found) == [2, 3, 6, 7, 10, 11, 15]
    assert found[2] == ["serial", "static collapse(2)", *schedules, "inner"]
    assert found[3] == ["serial", *schedules]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("square", ["static", "nested"]),
        ("triangle", ["dynamic", "nested"]),
        ("three_rows", ["static collapse(2)", "nested"]),
        ("running", ["serial", "static"]),
        ("tiny", ["too-little-work"]),
    ],
)
def test_heuristic(analysis, function, expected):
    choices = choose(analysis.loops)
    assert outcomes(choices, function) == expected


def test_all_forces_every_outermost_legal_loop(analysis):
    choices = choose_all(analysis.loops)
    threaded = {choice.loop.site.line: plan for choice in choices for plan in choice.plans}
    assert list(threaded) == [2, 6, 10, 15, 18]
    assert threaded[18] == Threads("static", forced=True, simd=True)


@pytest.mark.parametrize(
    ("outer", "expected"),
    [
        ("static", ["static", "nested"]),
        ("inner", ["inner-loop-chosen", "dynamic"]),
        ("serial", ["too-little-work", "too-little-work"]),
    ],
)
def test_an_outer_pick_overrules_inner_ones(analysis, outer, expected):
    first, second = (loop.site.id for loop in analysis.loops[:2])
    choices = settle(analysis.loops, {first: outer, second: "dynamic"})
    assert outcomes(choices, "square") == expected
