"""Proposes threads for recursive calls. They are no loop's plan, so they have choices of their own.

Nothing tells before the run how long a recursion is, so each that may be legal is proposed,
but for a sort of large elements.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from irgraph.facts.recursions import Finding, Recursion, best_finding
from irgraph.facts.verdicts import Obstacle
from irgraph.support.immutable import immutable

# With larger elements, saving a sort's pages for an undo costs more than threads gain.
_MOST_ELEMENT_BYTES = 32


@immutable
class Tasks:
    """`finding` is a prediction until the threaded compile has settled it. With `forced`, the
    run-time library does not ask whether threads pay.
    """

    recursion: Recursion
    finding: Finding
    forced: bool = False

    @property
    def changes_code(self) -> bool:
        return not self.finding.obstacle


def propose_tasks(
    recursions: Sequence[Recursion], surveys: Sequence[Mapping[str, Any]], *, forced: bool
) -> tuple[Tasks, ...]:
    barred = {each.symbol for each in recursions if each.opted_out}
    barred_keys = [
        each.key for each in recursions if each.opted_out or (each.symbol and each.symbol in barred)
    ]

    def predicted(recursion: Recursion) -> Finding:
        if recursion.key in barred_keys:
            return Finding(Obstacle("opted-out"))
        found = best_finding(recursion, surveys) or Finding(Obstacle("not-emitted"))
        is_slower = recursion.element_bytes > _MOST_ELEMENT_BYTES and not forced
        return Finding(Obstacle("too-little-work")) if is_slower and not found.obstacle else found

    return tuple(Tasks(each, predicted(each), forced) for each in recursions)


def settled_tasks(tasks: Iterable[Tasks], log: Sequence[Mapping[str, Any]]) -> tuple[Tasks, ...]:
    """A proposal stands if the pass took any instantiation of its function."""
    gone = Finding(Obstacle("calls-optimised-away"))
    return tuple(
        replace(each, finding=best_finding(each.recursion, log) or gone)
        if each.changes_code
        else each
        for each in tasks
    )
