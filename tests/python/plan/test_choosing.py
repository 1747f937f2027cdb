"""A ranker's first choice is carried out, for every kind of plan."""

import os
import signal

import pytest
from irgraph.compiler.offloading import offloaded
from irgraph.compiler.restructuring import ranked_orders, restructured
from irgraph.invocation.jobs import Job
from irgraph.invocation.options import parse_options
from irgraph.legality.judging import analyse
from irgraph.plan.plans import Ranked
from irgraph.plan.threads.choose import choose
from irgraph.support.errors import IrgraphError
from irgraph.support.isolation import background_server
from irgraph.support.limits import Limits

PRODUCT = """\
void product(int n, double c[restrict n][n], double a[restrict n][n], double b[restrict n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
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


def ordered(analysis, ranker, pinned):
    usual = restructured(analysis.unit, choose(analysis.loops, ranker, pinned), "model", pinned)
    return ranked_orders(analysis.unit, usual, ranker, pinned)


@pytest.mark.parametrize("name", ["guided", "cyclic", "static atomic", "dynamic critical"])
def test_schedule_and_reduction_style(shell, name):
    loops = analyse(shell.write("counts.c", COUNTS), ["-O2"]).loops
    (choice,) = choose(loops, preferring(name, "static"))
    assert choice.plan.text == choice.ranking[0].plan == name


def test_the_rule_decides_if_the_weights_know_no_candidate(product):
    assert ordered(product, preferring(), {})[0].restructuring.name == "restructured"
    assert choose(product.loops, preferring())[0].plan == choose(product.loops)[0].plan


@pytest.mark.parametrize("name", ["restructured", "restructured, small tiles"])
def test_a_new_order_in_the_winning_style(product, name):
    choice = ordered(product, preferring(name, "guided", "restructured"), {})[0]
    assert (choice.restructuring.name, choice.plan.text) == (name, "guided")
    assert [each.plan for each in choice.ranking[:2]] == [name, "guided"]


def test_a_new_order_that_loses_is_left_to_tuning(product):
    ranker = preferring("guided", "restructured")
    choice = ordered(product, ranker, {})[0]
    assert choice.restructuring is None
    assert [each.plan for each in choice.ranking[:2]] == ["guided", "restructured"]
    assert ordered(product, ranker, {0: "restructured"})[0].restructuring


@pytest.mark.parametrize(
    ("names", "expected"),
    [(("target", "static"), True), (("static", "target"), False), (("static",), True)],
    ids=["wins", "loses", "unknown to the weights"],
)
def test_a_device(product, tmp_path, names, expected):
    ranker, options = preferring(*names), parse_options(["-fml-offload"])
    choices = choose(product.loops, ranker)
    found = offloaded(product.unit, choices, ranker, options, Job(("clang",)), tmp_path)
    assert bool(found[0].offloading) == expected


def test_a_served_function_answers_many_requests_from_one_start():
    def start():
        own = os.getpid()
        return lambda text: (own, text * 2)

    with background_server(start, Limits(60)) as ask:
        (child, short), (again, long) = ask("a"), ask("b" * 200_000)
    assert (short, len(long)) == ("aa", 400_000)
    assert child == again != os.getpid()
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: int, "ValueError"),
        (lambda: lambda _: os.kill(os.getpid(), signal.SIGKILL), "crashed"),
        (lambda: lambda _: signal.pause(), "took more than"),
    ],
)
def test_a_served_function_that_fails_says_why(start, message):
    with pytest.raises(IrgraphError, match=message), background_server(start, Limits(1)) as ask:
        ask("x" * 200_000)
