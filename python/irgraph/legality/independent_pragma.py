"""`#pragma pcc independent`: the user's word for what the analysis cannot tell."""

from collections.abc import Sequence
from dataclasses import replace

from irgraph._native import Module
from irgraph.facts.library import is_reentrant, is_standard
from irgraph.facts.loops import Loop
from irgraph.facts.premises import ConditionalVerdict, conditional_verdicts
from irgraph.facts.sites import Unit
from irgraph.facts.summaries import Call, SummaryIndex, symbol_of
from irgraph.facts.verdicts import Obstacle, Verdict
from irgraph.legality.join import judged_loop


def with_promises(
    unit: Unit, module: Module, loops: Sequence[Loop], *, fp_reductions: bool
) -> tuple[Loop, ...]:
    """A loop that is threaded on a promise has no obstacle, and its status stays `unknown`."""
    wanted = [
        verdict
        for loop in loops
        if loop.site.promised and not loop.site.obstacle
        for verdict in loop.verdicts
        if _is_in_doubt(verdict)
    ]
    if not wanted:
        return tuple(loops)
    found = conditional_verdicts(module, wanted, fp_reductions=fp_reductions, promised=True)
    summaries = SummaryIndex(module.summaries())
    trusted = {each.verdict.key: _trusted(each, summaries) for each in found}

    def revised(loop: Loop) -> Loop:
        verdicts = tuple(trusted.get(each.key, each) for each in loop.verdicts)
        if not loop.site.promised or verdicts == loop.verdicts:
            return loop
        new = judged_loop(unit, loop.site, verdicts)
        if new.obstacle:
            return new if loop.obstacle else loop
        return replace(new, status="unknown")

    return tuple(map(revised, loops))


def _is_in_doubt(verdict: Verdict) -> bool:
    if verdict.obstacle:
        return "PragmaOverrules" in verdict.obstacle.classes
    return verdict.shape.inspector_cycles > 0


def _trusted(supposition: ConditionalVerdict, summaries: SummaryIndex) -> Verdict:
    """Only copies that the analysis can justify are made: the promise says that none is needed."""
    verdict, premises = supposition.verdict, supposition.premises
    if not (verdict.threading and premises):
        return verdict
    for call in premises.calls:
        if obstacle := _state_behind(call, summaries):
            return replace(verdict, status="unknown", threading=None, obstacle=obstacle)
    for holding in premises.holdings:
        if holding.supposed and holding.shown:
            return replace(verdict, status="dependent", threading=None, obstacle=holding.shown)
        if not holding.supposed and holding.escapes and premises.calls:
            # A callee would go on using the original.
            obstacle = Obstacle("shared-with-callee", holding.variable.name)
            return replace(verdict, status="unknown", threading=None, obstacle=obstacle)
    kept = {holding.buffer for holding in premises.holdings if not holding.supposed}
    buffers = (each for index, each in enumerate(verdict.threading.buffers) if index in kept)
    return replace(verdict, threading=replace(verdict.threading, buffers=tuple(buffers)))


def _state_behind(call: Call, summaries: SummaryIndex) -> Obstacle | None:
    """A global that the call overwrites, or a standard function that may keep state."""
    for name in (each.name for each in summaries.callees([call])):
        for summary in summaries.functions.get(name, ()):
            if summary.overwrites:
                return Obstacle("callee-state", symbol_of(summary.overwrites[0]), call.places)
        if name not in summaries.functions and is_standard(name) and not is_reentrant(name):
            return Obstacle("stateful-call", name, call.places)
    return None
