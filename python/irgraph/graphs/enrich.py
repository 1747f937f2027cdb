"""Adds what a profile saw to a PEG: trip counts, time shares and dependences."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from irgraph.graphs.peg import EDGE, NODE, EdgeKind, NodeKind, Peg, Reach, Relation, Role, Trait
from irgraph.profile.evidence import Access, Dependence, Evidence, Storage

_UPDATES = (Role.REDUCTION, Role.UPDATE)
_STEPPED = (Role.COUNTER, Role.INDUCTION)


class _End(NamedTuple):
    """One end of a dependence, as the graph knows it."""

    node: int
    role: Role = Role.PLAIN
    relation: Relation = Relation.SAME
    variable: str = ""
    direct: bool = False  # the variable itself, not what it points to


class _Edge(NamedTuple):
    kind: int
    source: int
    target: int
    reach: int
    carrier: int
    role: int
    relation: int
    distance: int
    variable: int


def with_evidence(peg: Peg, evidence: Iterable[Evidence]) -> Peg:
    """Return the graph with the evidence on each of its loops; that on other loops is ignored.

    A static edge that was seen gets a count, and one that was not keeps a count of zero.
    """
    draft = _Draft(peg)
    for one in evidence:
        loop = draft.loops.get((one.function, one.position.line, one.position.column))
        if loop is not None:
            draft.add(loop, one)
    return draft.finish()


class Carried(NamedTuple):
    seen: Dependence
    variable: str  # in the user's words
    role: Role


def carried_dependences(peg: Peg, evidence: Evidence) -> list[Carried]:
    """What a loop was seen to carry, as its own graph names and classes it."""
    draft = _Draft(peg)
    draft.add(0, evidence)
    return draft.carried


class _Draft:
    def __init__(self, peg: Peg) -> None:
        self.peg = peg
        self.nodes = peg.nodes.copy()
        self.texts = {text: index for index, text in enumerate(peg.texts)}
        self.edges = {_Edge(*row[:-2]): list(row[-2:]) for row in peg.edges.tolist()}
        self.expected: dict[tuple[int, ...], list[_Edge]] = defaultdict(list)
        for edge in self.edges:
            self.expected[*edge[:5], edge.variable].append(edge)
        symbols = [peg.texts[index] for index in peg.nodes["symbol"].tolist()]
        self.loops: dict[tuple[str, int, int], int] = {}
        self.defined = set(symbols)
        self.foreign: dict[str, int] = {}
        self.carried: list[Carried] = []
        self.on_line: dict[tuple[str, int], int] = {}
        for node, line in peg.lines.tolist():
            self.on_line[symbols[node], line] = node
            if peg.nodes["kind"][node] == NodeKind.LOOP:
                self.loops.setdefault((symbols[node], line, int(peg.nodes["column"][node])), node)
        # `p[i]` loads `p` and the cell at one column, and all of a macro's accesses share one.
        self.ends: dict[tuple[str, int, int, bool], list[_End]] = defaultdict(list)
        for node, line, column, writes, direct, role, relation, variable in peg.accesses.tolist():
            end = _End(node, Role(role), Relation(relation), peg.texts[variable], bool(direct))
            self.ends[symbols[node], line, column, bool(writes)].append(end)

    def add(self, loop: int, evidence: Evidence) -> None:
        for field in ("entries", "iterations", "longest"):
            self.nodes[field][loop] = min(getattr(evidence, field), np.iinfo(np.int64).max)
        self.nodes["share"][loop] = evidence.share
        is_root = self.peg.of_loop and loop == 0
        if is_root and not evidence.unseen:
            self.nodes["traits"] &= ~int(Trait.UNKNOWN_CALL)
        elif evidence.unseen:
            self.nodes["traits"][loop] |= Trait.UNKNOWN_CALL
        private = _written_first(evidence.dependences, self._is_scratch)
        for seen in evidence.dependences:
            if seen.reach == "carried" or is_root or seen.reach == "internal":
                self._add_dependence(loop, seen, is_root, seen in private)

    def _is_scratch(self, seen: Dependence) -> bool:
        end = self._known_end(seen.sink, seen.storage, writes=True)
        return end is not None and end.role == Role.WRITTEN_FIRST

    def _add_dependence(self, loop: int, seen: Dependence, is_root: bool, private: bool) -> None:
        outside = _End(1)
        source = outside
        if seen.reach != "incoming":
            source = self._end(loop, seen.source, seen.storage, writes=seen.kind != "war")
        sink = outside
        if seen.reach != "outgoing":
            sink = self._end(loop, seen.sink, seen.storage, writes=seen.kind != "raw")
        carried = seen.reach == "carried"
        # As in the static graph, a counter has only the edge from each step to the next.
        implied = any(end.role == Role.COUNTER and end.direct for end in (source, sink))
        if seen.counter or implied:
            if not carried or (seen.counter and seen.kind != "raw"):
                return
            if source.node != sink.node and (
                seen.kind != "raw" or source.role in _STEPPED or not is_root
            ):
                return
        elif source.node == sink.node and not carried:
            return
        name = sink.variable or source.variable or seen.storage.name
        kind, reach = EdgeKind[seen.kind.upper()], Reach[seen.reach.upper()]
        place = (kind, source.node, sink.node, reach, loop if carried else -1)
        edge = _Edge(*place, Role.PLAIN, Relation.SAME, 0, self._text(name))
        if carried:
            expected = self.expected[*place, edge.variable]
            # Only the graph of a loop gives its accesses' roles in that loop.
            role = _joint_role(source, sink)
            if not is_root:
                role = min((Role(each.role) for each in expected), default=Role.PLAIN)
            role = _seen_role(seen, role, private)
            edge = edge._replace(relation=max(source.relation, sink.relation))
            alike = [each for each in expected if each.role == role]
            edge = [*alike, *expected, edge][0]._replace(role=role)
            self.carried.append(Carried(seen, name, role))
        counts = self.edges.setdefault(edge, [0, False])
        counts[0] = min(counts[0] + max(seen.count, 1), np.iinfo(np.int64).max)

    def _known_end(self, access: Access, storage: Storage, *, writes: bool) -> _End | None:
        """Of the accesses at one place, the one to that storage; in doubt, the least forgivable."""
        place = access.position
        ends = self.ends[access.function, place.line, place.column, writes]
        named = [end for end in ends if end.variable == storage.name.rpartition(".")[2]]
        declared_here = storage.kind == "local" and storage.function == access.function
        found = (
            [end for end in named if end.direct and (declared_here or storage.kind == "global")]
            or [end for end in named if not end.direct]
            or [end for end in ends if not end.direct]
            or ends
        )
        return min(reversed(found), key=lambda end: end.role != Role.PLAIN, default=None)

    def _end(self, loop: int, access: Access, storage: Storage, *, writes: bool) -> _End:
        symbol, line = access.function, access.position.line
        if end := self._known_end(access, storage, writes=writes):
            return end
        if (node := self.on_line.get((symbol, line))) is not None:
            return _End(node)
        holder = self.peg.texts[self.nodes["symbol"][loop]]
        caller = self.on_line.get((holder, access.through.line), loop) if access.through else loop
        if symbol in self.defined:
            return _End(caller)
        if symbol not in self.foreign:
            self._add_foreign(access)
        call = _Edge(EdgeKind.CALLS, caller, self.foreign[symbol], Reach.NONE, -1, 0, 0, 0, 0)
        self.edges.setdefault(call._replace(variable=self._text("")), [0, False])
        return _End(self.foreign[symbol])

    def _add_foreign(self, access: Access) -> None:
        """A function that another file defines is one node."""
        self.foreign[access.function] = len(self.nodes)
        added = np.zeros(1, NODE)
        added["kind"], added["trips"] = NodeKind.FUNCTION, -1
        added["symbol"] = added["function"] = self._text(access.function)
        added["file"] = self._text(access.position.file)
        self.nodes = np.concatenate([self.nodes, added])

    def _text(self, text: str) -> int:
        return self.texts.setdefault(text, len(self.texts))

    def finish(self) -> Peg:
        edges = np.array([(*edge, *rest) for edge, rest in self.edges.items()], EDGE)
        return replace(self.peg, nodes=self.nodes, edges=edges, texts=tuple(self.texts))


def _written_first(
    dependences: Iterable[Dependence], is_scratch: Callable[[Dependence], bool]
) -> set[Dependence]:
    """The carried WARs and WAWs on scratch space that no iteration read before writing it."""
    by_storage = defaultdict(list)
    for seen in dependences:
        by_storage[seen.storage].append(seen)
    found: set[Dependence] = set()
    for group in by_storage.values():
        flows = [seen for seen in group if seen.kind == "raw"]
        exposed = {seen.sink for seen in flows if seen.reach in ("carried", "incoming")}
        feeding = {seen.source for seen in flows if seen.reach == "carried"}
        carried = [seen for seen in group if seen.reach == "carried" and seen.kind != "raw"]
        feeding |= {seen.sink for seen in carried if seen.kind == "war" and seen.source in exposed}
        reused = any(seen.reach == "internal" for seen in flows)
        found.update(
            seen for seen in carried if seen.sink not in feeding and (reused or is_scratch(seen))
        )
    return found


def _joint_role(source: _End, sink: _End) -> Role:
    for family in (_UPDATES, _STEPPED):
        if source.role in family and sink.role in family:
            return sink.role
    return Role.PLAIN


def _seen_role(seen: Dependence, expected: Role, private: bool) -> Role:
    if seen.counter:
        return expected if expected in _STEPPED else Role.INDUCTION
    if expected in (*_UPDATES, *_STEPPED) and not private:
        return expected
    return Role.WRITTEN_FIRST if private else Role.PLAIN
