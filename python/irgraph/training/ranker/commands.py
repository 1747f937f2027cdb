"""`irgraph train` and `irgraph eval` for the ranker."""

from collections.abc import Sequence
from dataclasses import asdict, astuple
from pathlib import Path

from irgraph.models.contraph.inference import load_model
from irgraph.models.weights import SHIPPED
from irgraph.plan.viewing import FEATURE_VERSION
from irgraph.report.sources import note
from irgraph.support.errors import IrgraphError
from irgraph.training.ablations import other_views
from irgraph.training.contraph.examples import Emphasis, Recipe
from irgraph.training.printing import PAPER_CAVEAT, percent, print_json, print_table
from irgraph.training.ranker import scores
from irgraph.training.ranker.dataset import read_samples
from irgraph.training.ranker.examples import examples
from irgraph.training.ranker.generator.draft import HELD_OUT
from irgraph.training.ranker.prepared import PreparedNest, prepare

_EMPHASIS = Emphasis(batch=0.02, regret=4.0, hiding=0.5)
_OTHER_VIEWS = {"graph": "graph alone", "text": "text alone", "neither": "facts alone"}


def train(data: Sequence[Path], output: Path, recipe: Recipe, hold_out: Sequence[str]) -> None:
    # Scoring uses this file too, and needs no torch.
    from irgraph.training.contraph.fit import file_digest, train_weights

    families = {nest.family for path in data for each in read_samples(path) for nest in each.nests}
    if unknown := sorted(set(hold_out) - families):
        raise IrgraphError(f"--hold-out {unknown[0]}: the data have no such family")
    left_out = {*HELD_OUT, *hold_out}
    timed = [it for path in data for it in _prepare_families(path, left_out)]
    if not timed:
        raise IrgraphError(f"{', '.join(map(str, data))} has no nest to train on")
    loops = [variants for prepared in timed for variants in examples(prepared)]
    print(f"training on {len(loops)} choices in {len(timed)} nests")
    asked = (posed for prepared in timed for posed in (*prepared.levels, *prepared.replacements))
    provenance = {
        "data_sha256": list(map(file_digest, data)),
        "families": sorted({prepared.nest.family for prepared in timed}),
        "plans": sorted({name for posed in asked for name in posed.names}),
        "majority": scores.majority_classes(timed),
    }
    train_weights(loops, output, recipe, _EMPHASIS, FEATURE_VERSION, provenance)


def evaluate(data: Path, weights: Path | None, as_json: bool, ablations: Path | None) -> None:
    weights = weights or SHIPPED
    models = {"model": load_model(weights, FEATURE_VERSION)}
    for views, path in other_views(weights, _OTHER_VIEWS, ablations).items():
        models[_OTHER_VIEWS[views]] = load_model(path, FEATURE_VERSION)
    seen = {family for model in models.values() for family in model.provenance["families"]}
    timed = _prepare_families(data, seen)
    if not timed:
        raise IrgraphError(f"{data} has no nest of a family that these weights have not seen")
    judges = {name: scores.judge_with(model, timed) for name, model in models.items()}
    result = scores.evaluate(timed, judges, models["model"].provenance["majority"])
    if as_json:
        print_json(**asdict(result))
    else:
        print(f"{len(timed)} nests in {len(result.families)} unseen families")
        _print_plans(result)
        _print_tasks(result)


def _prepare_families(data: Path, left_out: set[str]) -> list[PreparedNest]:
    parts = [(it, [n for n in it.nests if n.family not in left_out]) for it in read_samples(data)]
    timed = [prepared for sample, nests in parts for prepared in prepare(sample, nests)]
    if stale := sum(len(nests) for _, nests in parts) - len(timed):
        note(f"{stale} nests of {data} now have other plans than were timed, and are left out")
    return timed


def _print_plans(result: scores.Evaluation) -> None:
    policies = [["Policy", "Speed-up", "Of best speed", "Fastest", "Slowed"]]
    for name, score in result.policies.items():
        label = _labelled(name, result.majority[scores.WHOLE_PLAN])
        shares = (score.of_best, score.fastest, score.slowed)
        policies.append([label, f"{score.speedup:.3f}", *map(percent, shares)])
    print_table(policies)
    shown = ("outermost", "heuristic", "model")
    families = ((name, *(percent(it[n]) for n in shown)) for name, it in result.families.items())
    print_table([("Of best speed", *shown), *families])
    for name, (low, high) in result.model_over.items():
        print(f"model over {name}, 95% interval: {low:.3f} to {high:.3f}")
    print(f"the winner of half the rounds reaches {result.repeatable:.1%} of the best of the rest")


def _print_tasks(result: scores.Evaluation) -> None:
    rows = [["Task", "Policy", "Accuracy", "Precision", "Of best speed"]]
    for task, found in result.tasks.items():
        title = f"{task}, {found.nests} nests" if found.nests else task
        rows.append([title, "paper", f"{found.paper:.0%}" if found.paper else "no such task"])
        for name, score in found.policies.items():
            rows.append(["", _labelled(name, result.majority[task]), *map(percent, astuple(score))])
        if not found.nests:
            rows.append(["", "ours", "no data"])
    print_table(rows)
    print(PAPER_CAVEAT)


def _labelled(policy: str, majority: str) -> str:
    return f"{policy} ({majority})" if policy == "majority" else policy
