"""MV-GNN's opinion of loops. It is advice: nothing here makes a loop legal."""

from collections.abc import Sequence
from dataclasses import replace

from irgraph._native import Module
from irgraph.facts.verdicts import Cursor, Verdict
from irgraph.graphs.enrich import with_evidence
from irgraph.graphs.peg import EdgeKind, Peg, Reach, Role, Trait, loop_peg
from irgraph.models.mvgnn.inference import PROFILED, STATIC, Prediction, load_runner, predict
from irgraph.models.mvgnn.samples import Sample, peg_sample
from irgraph.models.weights import Inference
from irgraph.profile.evidence import Evidence

LIKELY = 0.5
_SURE = 0.9


def ran_two_iterations(evidence: Evidence | None) -> bool:
    """A loop that never ran twice in a row had no chance to show a carried dependence."""
    return evidence is not None and evidence.longest >= 2


def pattern_of(prediction: Prediction) -> str | None:
    """A loop that is not parallel can still be a wavefront, a pipeline or a source of tasks."""
    ordered = prediction.pattern in ("stencil", "pipeline", "task")
    if prediction.probability >= LIKELY or (ordered and prediction.pattern_probability >= _SURE):
        return prediction.pattern
    return None


def predict_loops(
    module: Module,
    loops: Sequence[tuple[Verdict, Evidence | None]],
    inference: Inference = "onnx",
) -> list[Prediction]:
    """One prediction for each loop, in order. The model sees it as it would be threaded."""
    found: dict[int, Prediction] = {}
    for weights, profiled in ((STATIC, False), (PROFILED, True)):
        chosen = {
            index: (verdict, evidence if profiled else None)
            for index, (verdict, evidence) in enumerate(loops)
            if ran_two_iterations(evidence) == profiled
        }
        if chosen:
            samples = (_sample(module, *loop) for loop in chosen.values())
            runner = load_runner(inference, weights)
            found.update(zip(chosen, predict(samples, runner), strict=True))
    return [found[index] for index in range(len(loops))]


def _sample(module: Module, verdict: Verdict, evidence: Evidence | None) -> Sample:
    peg, seen = as_threaded(loop_peg(module, verdict.function, verdict.position), verdict, evidence)
    if seen and verdict.threading:
        # The graph alone cannot tell that a call leaves a bound such as `v.size()` as it is.
        nodes = peg.nodes.copy()
        nodes["traits"][0] |= Trait.COUNTED
        peg = replace(peg, nodes=nodes)
    return peg_sample(with_evidence(peg, [seen]) if seen else peg)


def as_threaded(
    peg: Peg, verdict: Verdict, evidence: Evidence | None
) -> tuple[Peg, Evidence | None]:
    """The graph and evidence of a linked-list loop, with its pointer relabelled as a counter.

    The nodes are collected before the threads start, so the pointer carries no dependence.
    Any other loop's are returned as they are.
    """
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
