"""MV-GNN's opinion of loops. It is advice: nothing here makes a loop legal."""

from collections.abc import Sequence
from dataclasses import replace

from irgraph._native import Module
from irgraph.facts.verdicts import Verdict
from irgraph.graphs.enrich import with_evidence
from irgraph.graphs.list_walks import as_threaded
from irgraph.graphs.peg import Trait, loop_peg
from irgraph.models.inference import Inference
from irgraph.models.mvgnn.inference import PROFILED, STATIC, Prediction, load_runner, predict
from irgraph.models.mvgnn.samples import Sample, peg_sample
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
