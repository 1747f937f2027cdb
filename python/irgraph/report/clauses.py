"""The clauses of a loop: the analysis's where it has proved them, and else the model's advice."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from irgraph._native import Module
from irgraph.facts.loops import Loop
from irgraph.facts.sites import Unit
from irgraph.graphs.perfograph import loop_graph
from irgraph.models.clauses import FEATURE_VERSION, SHIPPED, clause_view, rank_sets, set_name
from irgraph.models.contraph.inference import load_model
from irgraph.models.weights import Inference
from irgraph.plan.plans import Threads
from irgraph.report.kinds.threads import pragma_text
from irgraph.report.records import RankedClauses
from irgraph.support.errors import IrgraphError

_SHOWN = 3


def is_independent(loop: Loop) -> bool:
    """Whether analysis has proved it, perhaps behind a guard. Its form may still be in the way."""
    return loop.status in ("proved", "guarded")


def proved_clauses(unit: Unit, loop: Loop) -> list[str]:
    """Such as `private(j)` and `reduction(+: sum)`, for a loop that `is_independent`."""
    clauses = re.findall(r"\w+\(.*?\)(?= |$)", pragma_text(loop, Threads("static"), unit.spelling))
    threading = loop.verdicts[0].threading
    buffers = threading.buffers if threading else ()
    if filled := [unit.spelling(x.variable.name) for x in buffers if x.copy_in and not x.reduction]:
        clauses.append(f"firstprivate({', '.join(dict.fromkeys(filled))})")
    return clauses


def likely_clauses(
    module: Module, loops: Sequence[Loop], inference: Inference = "onnx"
) -> Mapping[int, tuple[RankedClauses, ...]]:
    """The top three sets of each loop that has a graph, by site."""
    views = {}
    for loop in loops:
        for verdict in sorted(loop.verdicts, key=lambda each: not each.obstacle)[:1]:
            with suppress(IrgraphError):
                graph = loop_graph(module, verdict.function, verdict.position)
                views[loop.site.id] = clause_view(graph, loop.site.text)
    if not views:
        return {}
    rankings = rank_sets(load_model(SHIPPED, FEATURE_VERSION, inference), views.values())
    return {
        site: tuple(RankedClauses(set_name(each), round(score, 4)) for each, score in best[:_SHOWN])
        for site, best in zip(views, rankings, strict=True)
    }
