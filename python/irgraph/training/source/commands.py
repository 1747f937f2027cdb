"""`irgraph corpus`, `train` and `eval` for the source-level models."""

import json
from dataclasses import asdict
from pathlib import Path
from random import Random

from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table

from irgraph.models.inference import needs_torch
from irgraph.models.transformer.inference import load
from irgraph.models.transformer.shape import Task
from irgraph.support.errors import IrgraphError
from irgraph.training.source.corpus import Corpus, learn
from irgraph.training.source.curriculum import Curriculum
from irgraph.training.source.dataset import write_examples
from irgraph.training.source.mpi_programs.programs import generate
from irgraph.training.source.presets import PRESETS
from irgraph.training.source.scoring import building, clauses, directives, language, mpi
from irgraph.training.source.trees import Originals, Unit, units

_VOCABULARY_SAMPLE = 4000  # files


def make_corpus(
    output: Path,
    seed: int,
    programs: int,
    preset: str | None,
    sources: list[Path],
    unlike: list[Path],
) -> None:
    """Without a preset, the examples are for the shipped weights' vocabulary."""
    real = units(sources)
    made = [Unit(Path(each.family), each.text, cxx=False) for each in generate(seed, programs)]
    if not real and not made:
        raise IrgraphError("there is nothing to learn from; give --sources or --programs")
    originals = Originals(unit.document() for unit in units(unlike))
    if preset:
        everything = [*real, *made[: len(real) // 10 + 100]]
        sample = Random(seed).sample(everything, min(len(everything), _VOCABULARY_SAMPLE))
        vocabulary = learn((unit.document() for unit in sample), PRESETS[preset].entries)
    else:
        vocabulary = load(Task.LANGUAGE).vocabulary
    corpus = Corpus(vocabulary, originals, seed, PRESETS[preset or "small"].shape.context)
    for at, unit in enumerate(track([*real, *made], "Reading")):
        corpus.add(unit, generated=at >= len(real))
    names = {"sources": [each.name for each in sources], "unlike": [each.name for each in unlike]}
    write_examples(
        output, vocabulary, corpus.examples, {"seed": seed, "programs": programs} | names
    )
    for cause, count in corpus.dropped.items():
        print(f"left out {cause}: {count}")
    for task, examples in corpus.examples.items():
        print(f"{task}: {len(examples)} examples, {sum(len(each.ids) for each in examples)} ids")
    print(f"wrote {output}")


def train(
    data: Path,
    output: Path,
    model: str,
    *,
    preset: str | None,
    curriculum: Curriculum | None,
    seed: int,
    epochs: int,
    steps: int | None,
    device: str,
    start: Path | None,
    checkpoint: Path | None,
) -> None:
    with needs_torch("irgraph train"):
        from irgraph.training.source.fit import Recipe, train_on

    task = Task(model)
    usual: Curriculum = "hpcl" if task is Task.DIRECTIVES else "plain"
    recipe = Recipe(task, preset or "small", seed, epochs, curriculum or usual, steps)
    train_on(data, output, recipe, device, start, checkpoint)


def evaluate(
    data: Path, model: str, weights: Path | None, training: Path | None, run: bool, as_json: bool
) -> None:
    if not data.exists():
        raise IrgraphError(f"there is no {data}")
    match Task(model):
        case Task.LANGUAGE:
            results = language.score(data, weights)
        case Task.CLAUSES:
            results = clauses.score(data, weights)
        case Task.MPI:
            results = mpi.score(data, weights, run)
        case Task.DIRECTIVES:
            results = directives.score(data, weights, training)
            results += [building.score(data, weights)] if run else []
    if as_json:
        print(json.dumps({"version": 1, "tables": list(map(asdict, results))}, indent=2))
        return
    for result in results:
        table = Table("", *next(iter(result.rows.values()), ()), box=box.MARKDOWN)
        for name, row in result.rows.items():
            table.add_row(
                name, *(f"{x:.3f}" if isinstance(x, float) else str(x) for x in row.values())
            )
        print(result.title)
        Console(width=120).print(table)
