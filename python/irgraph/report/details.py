"""Each loop's extent, estimated work and graph, which the JSON report does not hold."""

from collections.abc import Callable

from irgraph.facts.loops import Loop
from irgraph.graphs.enrich import with_evidence
from irgraph.graphs.peg import NodeKind, Peg, loop_peg
from irgraph.legality.judging import Analysis
from irgraph.profile.evidence import Profile
from irgraph.report.project import Details, Key, keys_of
from irgraph.report.sketches import sketch
from irgraph.report.work import operations, trips
from irgraph.support.errors import IrgraphError

_Place = tuple[str, int, int]  # a symbol, line and column


def loop_details(
    analysis: Analysis, profile: Profile, absolute: Callable[[str], str]
) -> dict[Key, Details]:
    """`absolute` gives the name by which the project knows a file."""
    loops = analysis.loops
    keys = keys_of((absolute(loop.site.file), loop.site.line, loop.site.column) for loop in loops)
    key_at: dict[_Place, Key] = {
        (verdict.function, verdict.position.line, verdict.position.column): key
        for key, loop in zip(keys, loops, strict=True)
        for verdict in loop.verdicts
    }
    rounds: dict[int | None, float] = {None: 1.0}  # a body's, in one call of its function
    details = {}
    for key, loop in zip(keys, loops, strict=True):
        site = loop.site
        last_line = site.line + max(len(site.text.encode().splitlines()) - 1, 0)
        peg, shift = _graph(analysis, loop, profile)
        rounds[site.id] = rounds[site.parent]
        if not peg:
            details[key] = Details(last_line)
            continue
        rounds[site.id] *= trips(peg, is_outermost=site.parent is None)
        inside = frozenset(key_at[place] for place in _loops_in(peg) if place in key_at) - {key}
        work = operations(peg, rounds[site.id])
        details[key] = Details(last_line, work, inside, sketch(peg, shift))
    return details


def _graph(analysis: Analysis, loop: Loop, profile: Profile) -> tuple[Peg | None, int]:
    """That of an instance with an obstacle, if one has, and the shift that `#line` has made."""
    if not loop.verdicts:
        return None, 0
    verdict = min(loop.verdicts, key=lambda each: not each.obstacle)
    try:
        peg = loop_peg(analysis.module, verdict.function, verdict.position)
    except IrgraphError:  # a PEG leaves out exception handlers
        return None, 0
    if evidence := profile.loops.get(verdict.key):
        peg = with_evidence(peg, [evidence])
    return peg, loop.site.line - verdict.position.line


def _loops_in(peg: Peg) -> list[_Place]:
    nodes = peg.nodes[["kind", "symbol", "column"]].tolist()
    return [
        (peg.texts[symbol], line, column)
        for (kind, symbol, column), lines in zip(nodes, peg.node_lines(), strict=True)
        if kind == NodeKind.LOOP
        for line in lines
    ]
