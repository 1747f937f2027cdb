"""From a data set to the clause model's weights."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from random import Random

from irgraph.graphs.perfograph import PerfoGraph
from irgraph.models.clauses import CANDIDATES, FEATURE_VERSION, NONE, ClauseSet, clause_view
from irgraph.support.errors import IrgraphError
from irgraph.training.clauses.dataset import Sample, read_samples
from irgraph.training.clauses.restyle import hoisted, restyled
from irgraph.training.contraph.examples import Emphasis, Example, Recipe, Variants
from irgraph.training.contraph.fit import file_digest, train_weights

_EMPHASIS = Emphasis(batch=0.1, hiding=0.1)
_NEGATIVES = 5  # for each variant; with all 16, a step takes twice as long
_OMISSION_COST = 3.0  # a missing clause is a race, and a spare one, which costs 1, is a wasted word
_HOISTED_SHARE = 0.5  # of the variants of a written loop; the generator varies this by itself


def train_on(data: Path, output: Path, recipe: Recipe, hold_out: Sequence[str]) -> None:
    samples = read_samples(data)
    known = {sample.family for sample in samples}
    if unknown := sorted(set(hold_out) - known):
        raise IrgraphError(f"{data} has no family {unknown[0]}; it has {', '.join(sorted(known))}")
    kept = [sample for sample in samples if sample.family not in hold_out]
    if not kept:
        raise IrgraphError(f"every loop of {data} is held out")
    random = Random(recipe.seed)
    counts = Counter(sample.clauses for sample in kept)
    loops = [variants(sample, counts, random) for sample in kept]
    provenance = {
        "data_sha256": file_digest(data),
        "families": sorted(known - set(hold_out)),
        "loops": len(kept),
    }
    train_weights(loops, output, recipe, _EMPHASIS, FEATURE_VERSION, provenance)


def variants(sample: Sample, counts: Counter[ClauseSet], random: Random) -> Variants:
    """One for each graph, and another for the graph that pcc sees, with the text as written."""

    def example(graph: PerfoGraph, text: str, label: ClauseSet) -> Example:
        rivals = _rivals(label, counts, random)
        costs = [_OMISSION_COST if label - rival else 1.0 for rival in rivals]
        return Example(clause_view(graph, text, [label, *rivals]), (0.0, *costs))

    found = [example(sample.graphs[0], sample.text, sample.clauses)]
    for graph in sample.graphs:
        text, label = sample.text, sample.clauses
        if sample.origin != "profile" and random.random() < _HOISTED_SHARE:
            text = hoisted(text)
        if text != sample.text and label != NONE:
            label |= {"private"}
        found.append(example(graph, restyled(text, random), label))
    return found


def _rivals(label: ClauseSet, counts: Counter[ClauseSet], random: Random) -> list[ClauseSet]:
    """Other sets, drawn without repeats. Common ones and near misses are likelier."""

    def wait(rival: ClauseSet) -> float:
        distance = 1 if NONE in (label, rival) else len(label ^ rival)
        return random.expovariate((1 + counts[rival]) ** 0.5 / distance**2)

    return sorted((each for each in CANDIDATES if each != label), key=wait)[:_NEGATIVES]
