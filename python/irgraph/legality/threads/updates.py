"""Says when threads may update a loop's reductions in place, instead of in copies.

Legality gives a reduction copies only if a declaration of the variable's name would redirect every
access to it. So if that name stands only in update statements, those are all of the accesses.
"""

from irgraph.facts.guards import Variable
from irgraph.facts.loops import Loop
from irgraph.facts.sites import Site, Update
from irgraph.facts.verdicts import Extremum, Reduction, Threading
from irgraph.legality.naming import capture, slots_of


def may_update_in_place(loop: Loop) -> bool:
    """Whether the loop has reductions, and their updates may interleave in any order."""
    if loop.obstacle is not None or loop.status not in ("proved", "guarded"):
        return False
    return all(it.threading and shared_updates(loop.site, it.threading) for it in loop.verdicts)


def shared_updates(site: Site, threading: Threading) -> dict[Variable, tuple[Update, ...]]:
    """The statements that make up each reduction. Empty unless they make up all of them."""
    sums = [each for each in threading.scalars if isinstance(each, Reduction)]
    others = [each for each in threading.scalars if not isinstance(each, Reduction)]
    tables = [(each, each.reduction) for each in threading.buffers if each.reduction]
    if any(isinstance(each, Extremum) for each in others) or any(b.redirected for b, _ in tables):
        return {}
    cells = [(each.slot.variable, each.slot.size, each.combiner) for each in sums]
    cells += [(buffer.variable, cell.size, cell.combiner) for buffer, cell in tables]
    kinds = {each.slot.kind for each in sums} | {cell.kind for _, cell in tables}
    found = {variable: _updates_of(site, variable) for variable, _, _ in cells}
    copied = {slot.variable for each in others for slot in slots_of(each)}
    copied |= {each.variable for each in threading.buffers if not each.reduction}
    # Legality sees simplified code, where a statement may be gone. So each statement must agree.
    agree = all(
        (update.size, update.combiner) == (size, combiner)
        for variable, size, combiner in cells
        for update in found[variable]
    )
    holds = (
        kinds <= {"signed", "unsigned"}
        and all(found.values())
        and agree
        and copied.isdisjoint(found)
        and all(update.inside for each in sums for update in found[each.slot.variable])
    )
    return found if holds else {}


def _updates_of(site: Site, variable: Variable) -> tuple[Update, ...]:
    """One text is compiled in every instance, so it must be right for all."""
    facts = capture(site, variable)
    if not facts or not facts.shadowable:
        return ()
    for instance in site.instances:
        namesakes = [each.updates for each in instance.captured if each.name == facts.name]
        if namesakes != [facts.updates]:
            return ()
    return facts.updates
