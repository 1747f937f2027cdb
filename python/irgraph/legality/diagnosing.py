"""Finds all the obstacles of serial loops, and the verdicts that they would get after a remedy."""

import json
from collections.abc import Sequence
from dataclasses import replace

from irgraph._native import Module
from irgraph.facts.diagnoses import Diagnosis, read_diagnosis
from irgraph.facts.loops import Loop
from irgraph.facts.reading import read_position, read_verdict
from irgraph.facts.sites import Unit
from irgraph.facts.verdicts import LoopPlace
from irgraph.legality.independent_pragma import with_promises
from irgraph.legality.join import judged_loop
from irgraph.legality.judging import Facts
from irgraph.support import cache


def diagnose_loops(
    facts: Facts, loops: Sequence[Loop], *, fp_reductions: bool
) -> dict[int, Diagnosis]:
    """By site id. A template's loop has the obstacles of all its instances."""
    functions, starts = _refused(loops)
    settings = json.dumps([fp_reductions, sorted(starts), sorted(facts.unit.math_functions)])
    key = cache.key_of(b"diagnoses", settings.encode(), facts.bitcode)
    if not (stored := cache.load(key)):
        records = facts.module.loop_diagnoses(functions, starts, fp_reductions=fp_reductions)
        cache.store(key, stored := json.dumps(records).encode())
    found = {
        (record["function"], read_position(*record["position"])): read_diagnosis(record)
        for record in json.loads(stored)
    }

    def merged(loop: Loop) -> Diagnosis:
        own = [found[verdict.key] for verdict in loop.verdicts if verdict.key in found]
        return Diagnosis(
            tuple(dict.fromkeys(obstacle for each in own for obstacle in each.obstacles)),
            any(each.may_collide for each in own),
            frozenset(place for each in own for place in each.inside),
        )

    return {loop.site.id: merged(loop) for loop in loops}


def judged_again(
    unit: Unit, module: Module, loops: Sequence[Loop], *, fp_reductions: bool, restricts: bool
) -> list[tuple[Loop, tuple[str, ...]]]:
    """Each loop with its new verdicts, and the parameters that those take to be `restrict`."""
    if not loops:
        return []
    records = module.remedied_verdicts(
        *_refused(loops), fp_reductions=fp_reductions, restricts=restricts
    )
    found = {(it := read_verdict(record)).key: (it, record["restricted"]) for record in records}

    def again(loop: Loop) -> tuple[Loop, tuple[str, ...]]:
        verdicts, names = zip(*(found.get(it.key, (it, ())) for it in loop.verdicts), strict=True)
        new = replace(judged_loop(unit, loop.site, verdicts), usage=loop.usage)
        return new, tuple(dict.fromkeys(name for each in names for name in each))

    return list(map(again, loops))


def as_promised(
    unit: Unit, module: Module, loops: Sequence[Loop], *, fp_reductions: bool
) -> tuple[Loop, ...]:
    """The loops as they would be under `#pragma pcc independent`."""
    promised = [replace(loop, site=replace(loop.site, promised=True)) for loop in loops]
    return with_promises(unit, module, promised, fp_reductions=fp_reductions)


def _refused(loops: Sequence[Loop]) -> tuple[list[str], set[LoopPlace]]:
    verdicts = [verdict for loop in loops for verdict in loop.verdicts if verdict.obstacle]
    return list(dict.fromkeys(it.function for it in verdicts)), {it.place for it in verdicts}
