"""`irgraph train`: fit the ranker to a data set."""

import hashlib
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import Progress

from irgraph.errors import IrgraphError


def train(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="From irgraph corpus.")],
    output: Annotated[Path, typer.Option("--output", "-o", dir_okay=False, metavar="WEIGHTS")],
    seed: Annotated[int, typer.Option(min=0, max=2**63)] = 1,
    epochs: Annotated[int, typer.Option(min=1)] = 20,
) -> None:
    """Train the ranker on all but the held-out families, and write its weights as ONNX."""
    from irgraph.models.inference import needs_torch
    from irgraph.models.weights import Provenance
    from irgraph.training.dataset import read_samples, write_whole
    from irgraph.training.examples import prepare
    from irgraph.training.generator.families import HELD_OUT
    from irgraph.training.scores import majority_class

    samples = [sample for sample in read_samples(data) if sample.family not in HELD_OUT]
    if not output.parent.is_dir():
        raise IrgraphError(f"cannot write {output}: there is no folder {output.parent}")
    if output.exists() and output.samefile(data):
        raise IrgraphError(f"the weights would overwrite the data set {data}")
    nests = list(prepare(samples))
    if not nests:
        raise IrgraphError(f"{data} has no nest to train on")
    with needs_torch("irgraph train"):
        from irgraph.models.export import to_onnx
        from irgraph.training.fit import fit

    examples = [example for nest in nests for example in nest.levels]
    print(f"training on {len(examples)} loops in {len(nests)} of {len(samples)} nests")
    with Progress() as bar:
        task = bar.add_task("Training", total=epochs)
        network = fit(
            examples,
            seed=seed,
            epochs=epochs,
            report=lambda loss: bar.update(task, advance=1, description=f"Loss {loss:.4f}"),
        )
    provenance = Provenance(
        data_sha256=hashlib.sha256(data.read_bytes()).hexdigest(),
        seed=seed,
        epochs=epochs,
        families=tuple(sorted({nest.family for nest in nests})),
        majority=majority_class(nests),
    )
    write_whole(output, to_onnx(network, provenance))
    print(f"wrote {output}")
