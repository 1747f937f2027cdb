"""MonoCoder's OpenMP tasks: is a clause needed, on which variables, with which operator."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from irgraph.support.errors import IrgraphError
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.openmp.advice import corrected, predicted
from irgraph.tools.suggest.openmp.clauses import Clauses, clauses_of
from irgraph.tools.suggest.openmp.facts import facts_of
from irgraph.training.source.scoring.measures import Scores, share
from irgraph.training.source.tables import Loop, read_table


def score(data: Path, weights: Path | None) -> list[Scores]:
    loops = [row for row in read_table(data) if isinstance(row, Loop) and row.pragma]
    if not loops:
        raise IrgraphError(f"{data} has no row with a loop and its pragma")
    truths = [clauses_of(loop.pragma) for loop in loops]
    model, rules, both = [], [], []
    for loop in loops:
        document = Document(loop.code.strip() or b";")
        facts = facts_of(document, 0)
        model.append(predicted(document, 0, weights))
        rules.append(facts.needed)
        both.append(corrected(model[-1], facts))
    methods = {"analysis alone": rules, "model alone": model, "model with analysis": both}
    rows = {name: figures(truths, guesses) for name, guesses in methods.items()}
    return [Scores(f"Clauses of {len(loops)} loops", {"majority class": _majority(truths)} | rows)]


def figures(truths: Sequence[Clauses], guesses: Sequence[Clauses]) -> dict[str, float]:
    """Variables and operators count on the loops whose pragma has the clause."""
    pairs = list(zip(truths, guesses, strict=True))
    private = [(set(t.private), set(g.private or ())) for t, g in pairs if t.private]
    reduced = [(dict(t.reduced), dict(g.reduced or ())) for t, g in pairs if t.reduced]
    return {
        "private needed": _mean([(t.private is None) == (g.private is None) for t, g in pairs]),
        "reduction needed": _mean([(t.reduced is None) == (g.reduced is None) for t, g in pairs]),
        "private variables": _overlap(private),
        "reduction variables": _overlap([(set(t), set(g)) for t, g in reduced]),
        "operator": _mean([set(t.values()) == set(g.values()) for t, g in reduced]),
    }


def _majority(truths: Sequence[Clauses]) -> dict[str, float]:
    """No clause; and where a reduction is known to be, the commonest operator."""
    used = Counter(frozenset(dict(each.reduced).values()) for each in truths if each.reduced)
    operator = share(max(used.values(), default=0), used.total())
    return figures(truths, [Clauses()] * len(truths)) | {"operator": operator}


def _mean(hits: Sequence[bool]) -> float:
    return share(sum(hits), len(hits))


def _overlap(pairs: Sequence[tuple[set[bytes], set[bytes]]]) -> float:
    return share(sum(len(a & b) for a, b in pairs), sum(len(a | b) for a, b in pairs))
