"""Puts the call of a restructured nest in front of its loops, which stay as the other branch."""

from __future__ import annotations

from typing import TYPE_CHECKING

from irgraph.emit.c.text import Insertions, LoopText
from irgraph.facts.sites import Unit

if TYPE_CHECKING:
    from irgraph.legality.nests.schedules import Restructuring


def around_nest(unit: Unit, plan: Restructuring) -> Insertions:
    first, last = unit.sites[plan.sites[0]], unit.sites[plan.sites[-1]]
    assert first.layout and last.layout and plan.code
    source, end = unit.files[first.file].text, last.layout.parts["after"].begin
    before, after = LoopText(source, first.layout), LoopText(source, last.layout)
    before.code(f"do {{ {plan.code.call} else {{")
    before.resume(first.column)
    after.code("} } while (0);")
    after.copy("after")
    return [(first.layout.begin, bytes(before)), (end, bytes(after))]
