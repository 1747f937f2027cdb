"""A ranker's first choice is carried out, for every kind of plan."""

import re
import sys
from unittest import mock

import islpy as isl
import pytest
from irgraph.compiler.choosing import choose_plans
from irgraph.emit.nests import kernel
from irgraph.invocation.jobs import Job
from irgraph.invocation.options import parse_options
from irgraph.legality.judging import analyse
from irgraph.legality.nests.dependences import find_dependences
from irgraph.plan.demotion import demoted
from irgraph.plan.nests import reordering
from irgraph.plan.plans import Offloaded, Ranked, Reordered, Threads
from irgraph.plan.threads.choose import choose

PRODUCT = """\
void product(int n, double c[restrict n][n], double a[restrict n][n], double b[restrict n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
}
"""
TRANSPOSE = """\
void transpose(int n, double c[restrict n][n], double a[restrict n][n], double b[restrict n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) c[j][i] = a[j][i] + b[i][j];
}
"""
COUNTS = """\
void count(int n, const unsigned char *restrict keys, int *restrict counts) {
  for (int i = 0; i < n; i++) counts[keys[i]]++;
}
"""


def preferring(*names):
    """A ranker that knows only these plans."""

    def ranking(question):
        known = [name for name in names if name in {each.name for each in question.options}]
        return tuple(Ranked(name, 0.5 / 2**place) for place, name in enumerate(known))

    return lambda questions: list(map(ranking, questions))


@pytest.fixture(scope="module")
def product(tmp_path_factory):
    source = tmp_path_factory.mktemp("choosing") / "product.c"
    source.write_text(PRODUCT)
    return analyse(source, ["-O2"])


@pytest.fixture(scope="module")
def transpose(tmp_path_factory):
    source = tmp_path_factory.mktemp("choosing") / "transpose.c"
    source.write_text(TRANSPOSE)
    return analyse(source, ["-O2"])


def ordered(analysis, ranker, pinned, *flags):
    options, job = parse_options(flags), Job(("clang", "-O2"))
    return choose_plans(analysis.unit, analysis.loops, ranker, options, pinned, job, None)


@pytest.mark.parametrize("name", ["guided", "cyclic", "static atomic", "dynamic critical"])
def test_schedule_and_reduction_style(shell, name):
    loops = analyse(shell.write("counts.c", COUNTS), ["-O2"]).loops
    (choice,) = choose(loops, preferring(name, "static"))
    assert choice.find(Threads).text == choice.ranking[0].plan == name


@pytest.mark.parametrize(
    ("names", "pinned", "expected"),
    [(["static"], {}, [0]), (["inner", "static"], {}, [0, 1]), (["static"], {0: "inner"}, [0, 1])],
)
def test_a_loop_is_ranked_only_if_the_choice_is_left_to_it(product, names, pinned, expected):
    ranker = mock.Mock(side_effect=preferring(*names))
    choices = choose(product.loops, ranker, pinned)
    assert [each.site for call in ranker.call_args_list for each in call.args[0]] == expected
    assert choices[expected[-1]].decision == "parallel"


def test_the_rule_decides_if_the_weights_know_no_candidate(product):
    assert ordered(product, preferring(), {})[0].find(Reordered).style.name == "restructured"
    assert choose(product.loops, preferring())[0].plans == choose(product.loops)[0].plans


@pytest.mark.parametrize("name", ["restructured", "restructured, small tiles"])
def test_a_new_order_in_the_winning_style(transpose, name):
    choice = ordered(transpose, preferring(name, "guided", "restructured"), {})[0]
    assert (choice.find(Reordered).style.name, choice.find(Threads).text) == (name, "guided")
    assert [each.plan for each in choice.ranking[:2]] == [name, "guided"]


def test_only_tuning_resizes_the_tiles_of_register_blocks(product):
    small = "restructured, small tiles"
    ranker = preferring(small, "restructured")
    assert ordered(product, ranker, {})[0].find(Reordered).style.scale == 1
    assert ordered(product, ranker, {0: small})[0].find(Reordered).style.name == small


def test_a_new_order_that_loses_is_left_to_tuning(product):
    ranker = preferring("guided", "restructured")
    choice = ordered(product, ranker, {})[0]
    assert choice.find(Reordered) is None
    assert [each.plan for each in choice.ranking[:2]] == ["guided", "restructured"]
    assert ordered(product, ranker, {0: "restructured"})[0].find(Reordered)


@pytest.mark.parametrize(
    ("names", "expected"),
    [(("target", "static"), True), (("static", "target"), False), (("static",), True)],
    ids=["wins", "loses", "unknown to the weights"],
)
def test_a_device(product, names, expected):
    choice = ordered(product, preferring(*names), {}, "-fml-offload")[0]
    assert bool(choice.find(Offloaded)) == expected


def test_plans_are_tried_in_turn_and_taken_back_with_their_names(product):
    choices = ordered(product, preferring("target", "restructured", "static"), {}, "-fml-offload")
    assert list(map(type, choices[0].plans)) == [Offloaded, Reordered, Threads]
    as_written = demoted(choices, sites=(), nests={0})[0]
    assert as_written.plans == choices[0].plans[-1:]
    assert as_written.ranking[0].plan == "static"
    assert not any(re.match("target|restructured", each.plan) for each in as_written.ranking)
    assert not any(each.changes_code for each in demoted(choices, sites={0}))


def test_a_nest_is_analysed_and_printed_once_whichever_style_wins(transpose):
    ranker = preferring("restructured, small tiles", "static", "restructured")
    with (
        mock.patch.object(reordering, "find_dependences", wraps=find_dependences) as analysing,
        mock.patch.object(kernel, "Entry", wraps=kernel.Entry) as printing,
    ):
        assert ordered(transpose, ranker, {})[0].find(Reordered).style.scale == 0.5
    assert (analysing.call_count, printing.call_count) == (1, 1)


def test_a_nest_too_costly_to_print_leaves_the_turn_to_the_loops_inside(product):
    def entry(nest, site, *rest, usual=kernel.Entry, **keywords):
        if site.id == 0:
            raise isl.Error("maximal number of operations exceeded")
        return usual(nest, site, *rest, **keywords)

    with mock.patch.object(kernel, "Entry", entry):
        outer, middle, _ = ordered(product, None, {})
    assert list(map(type, outer.plans)) == [Threads]
    assert middle.find(Reordered).code


LOADED = """
import sys
from pathlib import Path
from irgraph.compiler.choosing import choose_plans
from irgraph.invocation.jobs import Job
from irgraph.invocation.options import parse_options
from irgraph.legality.judging import analyse
found = analyse(Path("f.c"), ["-O2"])
choose_plans(found.unit, found.loops, None, parse_options([]), {}, Job(("clang", "-O2")), None)
print(*sys.modules)
"""
ROWS = """\
void scale(int n, double a[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) a[i][j] *= 2;
}
"""


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (COUNTS, set()),
        (ROWS, {"irgraph.plan.nests"}),
        (PRODUCT, {"irgraph.plan.nests", "irgraph.emit.nests", "islpy"}),
    ],
    ids=["no nest", "a nest in good order", "a nest that gains"],
)
def test_slow_modules_are_loaded_only_for_a_nest_that_may_gain(shell, source, expected):
    shell.write("f.c", source)
    loaded = set(shell.run(sys.executable, "-c", LOADED).stdout.split())
    slow = {"irgraph.plan.nests", "irgraph.emit.nests", "islpy", "importlib.metadata"}
    assert loaded & slow == expected
