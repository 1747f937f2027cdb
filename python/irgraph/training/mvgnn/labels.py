"""The label of a generated loop: its profile, read with the help of the generator's comments."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from irgraph.graphs.peg import Peg, Reach, Trait
from irgraph.models.mvgnn.features import BLOCKING
from irgraph.profile.evidence import Access, Dependence, Evidence

_SCALAR = re.compile(r"\b[si]\d+_k\d+$|^(i|x|total|cost|part|old|kid|node)$")
_ORDERED = int(Trait.EXITS | Trait.INPUT_OUTPUT | Trait.HIDDEN_STATE | Trait.UNKNOWN_CALL)


@dataclass(frozen=True, slots=True)
class Truth:
    """Parallel: iterations are independent, given private variables and reductions."""

    parallel: bool
    pattern: str | None


class Labeller:
    def __init__(self, name: str, source: str) -> None:
        self._name = name
        self._notes: Mapping[int, Sequence[str]] = {
            number: line.partition("//")[2].split()
            for number, line in enumerate(source.split("\n"), start=1)
        }

    def label(self, evidence: Evidence) -> Truth:
        tags = self._notes[evidence.position.line]
        carried = [d for d in evidence.dependences if d.reach == "carried" and not d.counter]
        updates = [d for d in carried if self._joins_updates(d)]
        accumulators = {d.source for d in updates if d.kind == "raw"}
        flows = [d for d in evidence.dependences if d.kind == "raw"]
        partial_result_read = any(
            d.source in accumulators and d.reach == "internal" and not self._joins_updates(d)
            for d in flows
        )
        parallel = not (
            "ordered" in tags
            or evidence.unseen
            or partial_result_read
            or any(not self._joins_updates(d) and not _private(d, flows) for d in carried)
        )
        return Truth(parallel, _pattern(tags, parallel=parallel, reduces=bool(accumulators)))

    def _joins_updates(self, dependence: Dependence) -> bool:
        operator = self._operator(dependence.source)
        return operator is not None and operator == self._operator(dependence.sink)

    def _operator(self, access: Access) -> str | None:
        if Path(access.position.file).name != self._name:
            return None
        notes = self._notes.get(access.position.line, ())
        return notes[1] if notes and notes[0] == "update" else None


def _private(dependence: Dependence, flows: Sequence[Dependence]) -> bool:
    """Whether a copy of the storage for each iteration removes the dependence."""
    if dependence.kind == "raw":
        return False
    if dependence.storage.kind != "heap" and _SCALAR.search(dependence.storage.name):
        return True
    # A load through a pointer has the same position as the load of the pointer.
    flows = [flow for flow in flows if flow.storage == dependence.storage]
    if dependence.kind == "war":
        reaches = {flow.reach for flow in flows if flow.sink == dependence.source}
        return reaches - {"outgoing"} == {"internal"}
    writes = dependence.source, dependence.sink
    return any(flow.reach == "internal" and flow.source in writes for flow in flows)


def _pattern(tags: Sequence[str], *, parallel: bool, reduces: bool) -> str | None:
    if "task" in tags:
        return "task"
    if parallel:
        return "reduction" if reduces else "stencil" if "stencil" in tags else "do-all"
    return "stencil" if "wavefront" in tags else "pipeline" if "pipeline" in tags else None


def saw_no_dependence(peg: Peg) -> bool:
    """The baseline that uses a profile and no model, for a loop's graph with its evidence.

    To be fair to the rule, it knows what the model is told: it forgives counters, reductions and
    private storage, and refuses uncounted loops, early exits and effects that no profile sees.
    """
    edges, traits = peg.edges, peg.nodes["traits"]
    seen = edges[(edges["reach"] == Reach.CARRIED) & (edges["carrier"] == 0) & (edges["count"] > 0)]
    blocked = np.isin(seen["role"], BLOCKING).any() or (traits & _ORDERED).any()
    return bool(traits[0] & Trait.COUNTED and not blocked)
