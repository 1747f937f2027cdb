"""A walk along a list as it is threaded: the nodes are found first, so the cursor only counts."""

from dataclasses import replace

from irgraph.facts.verdicts import Cursor, Verdict
from irgraph.graphs.peg import EdgeKind, Peg, Reach, Role, Trait
from irgraph.profile.evidence import Evidence


def as_threaded(
    peg: Peg, verdict: Verdict, evidence: Evidence | None
) -> tuple[Peg, Evidence | None]:
    """The static graph of the verdict's loop and its evidence, changed only if it has a cursor."""
    scalars = verdict.threading.scalars if verdict.threading else ()
    name = next((each.slot.variable.name for each in scalars if isinstance(each, Cursor)), None)
    if name not in peg.texts or evidence is None:
        return peg, evidence
    variable = peg.texts.index(name)
    nodes, edges, accesses = peg.nodes.copy(), peg.edges.copy(), peg.accesses.copy()
    nodes["traits"] &= ~int(Trait.EXITS)  # as in `p && p->key < limit`; the walk tests that too
    nodes["traits"][0] |= Trait.COUNTED
    accesses["role"][(accesses["variable"] == variable) & (accesses["direct"] != 0)] = Role.COUNTER
    carried = (edges["variable"] == variable) & (edges["reach"] == Reach.CARRIED)
    edges["role"][carried] = Role.COUNTER
    # A counter has only the edge from each step to the next.
    steps = (edges["kind"] == EdgeKind.RAW) & (edges["source"] == edges["target"])
    dependences = tuple(
        replace(each, counter=True) if each.storage.name == name else each
        for each in evidence.dependences
    )
    return (
        replace(peg, nodes=nodes, edges=edges[~carried | steps], accesses=accesses),
        replace(evidence, dependences=dependences),
    )
