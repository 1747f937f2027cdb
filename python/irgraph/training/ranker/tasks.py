"""The paper's timed tasks, each of which is one part of choosing a whole plan."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from irgraph.plan.plans import TARGET, Reordered
from irgraph.plan.threads.choose import schedule_by_rule
from irgraph.training.ranker.prepared import TIE, Posed, PreparedNest


@dataclass(frozen=True, slots=True)
class Task:
    """`label` gives the class of a plan's name, or None if the task leaves that plan out."""

    name: str
    paper: float | None
    label: Callable[[str], str | None]


def _reduction(name: str) -> str | None:
    schedule, _, style = name.partition(" ")
    if schedule in ("static", "dynamic") and style in ("", "atomic", "critical"):
        return style or "clause"
    return None


def _order(name: str) -> str | None:
    return None if name == TARGET else "new" if name in Reordered.rival_names else "written"


TASKS = (
    Task("schedule", 0.90, lambda name: name if name in ("static", "dynamic") else None),
    Task("reduction style", 0.85, _reduction),
    Task("loop order", None, _order),
    Task("simd or target", 0.96, lambda name: TARGET if name == TARGET else "cpu"),
)


@dataclass(frozen=True, slots=True)
class Case:
    """A nest in which one class is the fastest by more than a tie. `costs` is by class."""

    prepared: PreparedNest
    posed: Posed
    costs: Mapping[str, float]

    @property
    def answer(self) -> str:
        return min(self.costs, key=self.costs.__getitem__)

    def by_rule(self, task: Task) -> str:
        rivals = [each.name for each in self.prepared.nest.rivals if each.ruled]
        shapes = [each.verdict.shape for each in self.prepared.candidates.leaders[:1]]
        picks = [*reversed(rivals), *map(schedule_by_rule, shapes), "serial"]
        return next(label for pick in picks if (label := task.label(pick)) in self.costs and label)


def cases(task: Task, nests: Sequence[PreparedNest]) -> Iterator[Case]:
    """At most one a nest: its outermost level, or else its first replacement, with a choice."""
    for prepared in nests:
        measured = prepared.costs()
        for posed in (*prepared.levels[:1], *prepared.replacements):
            costs: dict[str, float] = {}
            for name, cost in zip(posed.names, posed.costs(measured), strict=True):
                if label := task.label(name):
                    costs[label] = min(cost, costs.get(label, cost))
            if len(costs) > 1:
                least, second, *_ = sorted(costs.values())
                if second - least > TIE:
                    yield Case(prepared, posed, costs)
                break
