"""How much each loop matters, by the best evidence that the project has."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from irgraph.report.project import Entry, Key, Project

Basis = Literal["time", "instructions", "estimate"]
_UNITS = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"), (1, ""))


@dataclass(frozen=True, slots=True)
class Weights:
    """A weight includes inner loops and callees. It is a share, unless it is an estimate."""

    basis: Basis
    by_key: Mapping[Key, float]

    def __getitem__(self, entry: Entry) -> float:
        return self.by_key[entry.key]

    @property
    def are_shares(self) -> bool:
        return self.basis != "estimate"

    def heaviest_first(self, entries: Iterable[Entry]) -> list[Entry]:
        """A loop comes before an inner one that weighs as much."""
        return sorted(
            entries, key=lambda it: (-self[it], -it.details.operations, -len(it.details.inside))
        )

    def joint(self, entries: Iterable[Entry]) -> float:
        """Their weight together. Of two loops that nest, only the heavier counts."""
        total = 0.0
        counted: set[Key] = set()
        inside: set[Key] = set()
        for entry in self.heaviest_first(entries):
            if entry.key not in inside and counted.isdisjoint(entry.details.inside):
                total += self[entry]
                counted.add(entry.key)
                inside |= entry.details.inside
        return min(total, 1) if self.are_shares else total

    def text(self, weight: float) -> str:
        if self.are_shares:
            return share_text(weight)
        rounded = float(f"{weight:.2g}")
        if rounded >= 1e15:
            return f"~{rounded:.0e}"
        return next((f"~{rounded / by:g}{unit}" for by, unit in _UNITS if rounded >= by), "0")


def share_text(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{min(share, 1):.1%}"


def weigh(project: Project) -> Weights:
    records = {entry.key: entry.record for entry in project.entries}
    if any(record.share is not None for record in records.values()):
        return Weights("time", {key: record.share or 0 for key, record in records.items()})
    if any(record.profile for record in records.values()):
        shares = {key: it.profile.share if it.profile else 0 for key, it in records.items()}
        return Weights("instructions", shares)
    return Weights("estimate", {it.key: it.details.operations for it in project.entries})
