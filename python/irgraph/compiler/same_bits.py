"""The threaded compile, repeated with fewer threaded loops until it rounds as clang's does."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from irgraph.compiler import folds
from irgraph.compiler.planning import Outcome
from irgraph.compiler.session import Session
from irgraph.invocation.flags import pass_plugin_argument
from irgraph.invocation.jobs import Job
from irgraph.plan.demotion import demoted, reprinted_sites
from irgraph.plan.plans import Choice
from irgraph.report.choices import record_choices

_MOST_COMPILES = 5
_OPTIMISING = frozenset({"-O1", "-O2", "-O3", "-Os", "-Oz", "-Og", "-Ofast"})
# With these, clang's own bits depend on every choice of the optimiser, so equality is not promised.
_WAIVERS = frozenset({"-ffast-math", "-funsafe-math-optimizations", "-mreassociate"})


def compile_with_same_bits(
    session: Session, index: int, plain: Job, outcome: Outcome, run: Callable[[Sequence[str]], None]
) -> Outcome:
    """Call `run` with clang's arguments until the result stands, and return the plan behind it.

    If that has no overlay, no loop could stay threaded and what `run` made must not be used.
    """
    if _OPTIMISING.isdisjoint(plain.words) or not _WAIVERS.isdisjoint(plain.words):
        run([*outcome.overlay])
        return outcome

    folder = session.scratch / f"folding-{index}"
    folder.mkdir()
    plain_log, threaded_log = folder / "plain.json", folder / "threaded.json"

    def attempt(overlay: Sequence[str], follow: Path | None) -> folds.FoldLog:
        logging = folds.log_arguments(threaded_log, follow=follow)
        run([*overlay, *logging])
        return folds.read_log(threaded_log)

    probe = _probe(session, index, plain_log)
    with session.ahead(probe, "the compile that shows clang's rounding") as finish_probe:
        threaded = attempt(outcome.overlay, None)
        if not threaded.operations and not threaded.may_differ:
            return outcome
        finish_probe()
    expected = folds.read_log(plain_log)
    if doubted := _doubted_nests(outcome.choices, expected, threaded):
        outcome = _without(outcome, set(), folder / "overlay-0", doubted)
        if not outcome.overlay:
            return outcome
    elif not folds.differences(expected, threaded):
        return outcome

    for number in range(1, _MOST_COMPILES):
        threaded = attempt(outcome.overlay, plain_log)
        found = folds.differences(expected, threaded)
        doubted = _doubted_nests(outcome.choices, expected, threaded)
        if not found and not doubted:
            return outcome
        causes = folds.likeliest_causes(found, threaded)
        blamed = set() if doubted else _blamed(outcome.choices, causes)
        outcome = _without(outcome, blamed, folder / f"overlay-{number}", doubted)
        if not outcome.overlay:
            return outcome
    return _without(outcome, _blamed(outcome.choices, ()), folder / "none")


def _probe(session: Session, index: int, log: Path) -> Job:
    """The user's own compile, as far as the end of the optimiser."""
    arguments = [pass_plugin_argument(), *folds.log_arguments(log), "-w"]
    return session.compile_job(index, arguments).writing_bitcode(os.devnull)


def _doubted_nests(choices: Sequence[Choice], *logs: folds.FoldLog) -> set[int]:
    """No constant is carried into a rewritten nest, so clang must fold nothing inexact in it."""
    places = {place for log in logs for place in folds.deviating_places(log)}
    return reprinted_sites(choices, lambda at: any(folds.is_on_line(it, at) for it in places))


def _blamed(choices: Sequence[Choice], places: Collection[str]) -> set[int]:
    """The sites of the threaded loops at those places, or of all if there is none."""
    threaded = [choice.loop for choice in choices if choice.changes_code]
    at_fault = [
        loop
        for loop in threaded
        if any(folds.is_on_line(place, loop.site.instances[0].position) for place in places)
    ]
    return {loop.site.id for loop in at_fault or threaded}


def _without(
    outcome: Outcome, sites: set[int], folder: Path, nests: Collection[int] = ()
) -> Outcome:
    """The same plan with those loops and all inside them serial, and `nests` as written."""
    from irgraph.emit.overlay import write_overlay

    assert outcome.unit is not None
    choices = demoted(outcome.choices, sites, nests)
    overlay: Sequence[str] = ()
    if any(choice.changes_code for choice in choices):
        folder.mkdir()
        overlay = write_overlay(outcome.unit, choices, folder)
    records = record_choices(outcome.unit, choices)
    return replace(outcome, records=records, overlay=tuple(overlay), choices=tuple(choices))
