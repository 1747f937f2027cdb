"""Which loops the page's cards name, what they add up to, and where the page opens."""

from dataclasses import replace

import pytest
from irgraph.report.blockers import rank_blockers
from irgraph.report.obstacles import time_step
from irgraph.report.records import Reason, Seen
from irgraph.report.standings import Standings
from irgraph.report.terminal import totals

from tests.made_up_reports import loop, project_of


def judged(*entries):
    """The opening loop's name, and each card's weight and names."""
    standings = Standings(project_of(*entries))
    cards = [
        (pytest.approx(card.weight), *(each.record.function for each in card.entries))
        for card in rank_blockers(standings.blocked_heads(), standings.weights)
    ]
    return standings.foremost().record.function, cards


def test_a_nest_is_on_one_card_and_counts_once():
    deepest = loop("deepest", 3, "not-counted", work=88)
    middle = loop("middle", 2, "unknown-call", inside=[deepest], work=89)
    top = loop("top", 1, "unknown-call", inside=[middle], work=90)
    others = loop("second", 8, "unknown-call", work=5), loop("third", 9, "early-exit", work=20)
    assert judged(top, middle, deepest, *others) == ("top", [(95, "top", "second"), (20, "third")])


def test_the_terminal_counts_a_wavefront_as_threaded():
    records = [loop("a", 1, code).record for code in ("wavefront", "early-exit")]
    assert totals(records).plain == "2 loops: 1 threaded, 0 inside a threaded loop, 1 serial"


def test_a_callee_that_is_heavy_elsewhere_keeps_its_place():
    callee = loop("callee", 1, "unknown-call", work=70)
    caller = loop("caller", 5, "unknown-call", inside=[callee], work=10)
    assert judged(callee, caller) == ("callee", [(70, "callee", "caller")])


@pytest.mark.parametrize(("rest", "opening"), [(30, "rest"), (1, "kernel")])
def test_a_time_step_loop_is_no_blocker(rest, opening):
    inner = loop("kernel", 2, work=60), loop("rest", 3, "possible-alias", work=rest)
    steps = loop("steps", 1, "unknown-call", inside=inner, work=61 + rest)
    assert judged(steps, *inner) == (opening, [(rest, "rest")])


def test_a_loop_that_does_the_work_itself_is_a_blocker_despite_threads_inside():
    clearing = loop("clearing", 2, work=5)
    heavy = loop("heavy", 1, "carried-scalar", inside=[clearing], work=100)
    heavy = replace(heavy, record=time_step(heavy.record, heavy.record.obstacles))
    assert judged(heavy, clearing) == ("heavy", [(100, "heavy")])


@pytest.mark.parametrize(
    ("verdict", "suffices", "head"),
    [("unknown", None, "steps"), ("dependent", None, "kernel"), ("unknown", True, "kernel")],
)
def test_the_likelier_loop_speaks_for_a_nest(verdict, suffices, head):
    reason = Reason("possible-alias", "held", "declare it restrict", suffices=suffices)
    kernel = loop("kernel", 2, reason.code, reason=reason, work=100)
    steps = loop("steps", 1, "carried-dependence", verdict=verdict, inside=[kernel], work=100)
    assert judged(steps, kernel) == (head, [(100, head)])


def test_shares_reveal_threads_that_a_loop_reaches_in_another_file():
    steps = loop("steps", 1, "unknown-call", share=0.97, serial_share=0.01)
    kernel = loop("kernel", 1, file="/p/b.c", share=0.96, ran_on_threads=True)
    assert judged(steps, kernel) == ("kernel", [])


def test_a_loop_whose_threads_went_unused_matters_more_than_the_steps_around_it():
    refused = loop("refused", 2, share=0.3, serial_share=0.3, ran_on_threads=False)
    inner = refused, loop("kernel", 3, share=0.6, serial_share=0, ran_on_threads=True)
    steps = loop("steps", 1, "unknown-call", inside=inner, share=0.95, serial_share=0.05)
    assert judged(steps, *inner) == ("refused", [])
    assert judged(steps, refused) == ("refused", [])


def test_a_loop_needs_no_threads_of_its_own_inside_one_that_had_them():
    columns = loop("columns", 2, share=0.9, ran_on_threads=False)
    rows = loop("rows", 1, inside=[columns], share=0.9, ran_on_threads=True)
    assert list(Standings(project_of(rows, columns)).states.values()) == ["parallel", "nested"]


@pytest.mark.parametrize("is_measured", [True, False])
def test_a_nest_that_spans_files_counts_once(is_measured):
    def shares(whole, own):
        seen = Seen(1, 9, 9, whole, (), ())
        return {"share": whole, "serial_share": own} if is_measured else {"profile": seen}

    steps = loop("steps", 1, "unknown-call", **shares(0.9, 0.1))
    forces = loop("forces", 1, "unknown-call", file="/p/b.c", **shares(0.8, 0.8))
    assert judged(steps, forces) == ("forces", [(0.8, "forces")])
