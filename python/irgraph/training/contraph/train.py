"""From a task's examples to its weights file."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.progress import Progress

from irgraph.models.contraph.export import to_onnx
from irgraph.support.files import write_whole
from irgraph.training.contraph.examples import Emphasis, Recipe, Variants
from irgraph.training.contraph.fit import fit
from irgraph.training.process_group import joined


def train_weights(
    loops: Sequence[Variants],
    output: Path,
    recipe: Recipe,
    emphasis: Emphasis,
    version: str,
    provenance: Mapping[str, object],
) -> None:
    """`version` is the task's feature version. The file records `provenance` and the recipe."""
    with joined(recipe.device) as team, Progress(disable=team.rank > 0) as bar:
        task = bar.add_task("Training", total=recipe.epochs)

        def report(epoch: int, loss: float) -> None:
            bar.update(task, completed=epoch, description=f"Loss {loss:.4f}")

        network = fit(loops, recipe, emphasis, team, report)
    if team.rank > 0:
        return
    recorded = {
        "seed": recipe.seed,
        "epochs": recipe.epochs,
        "text_encoder": recipe.encoder,
        "start_sha256": recipe.start and file_digest(recipe.start),
        "device": team.device.type,
        "processes": team.size,
    }
    write_whole(output, to_onnx(network, version, {**provenance, **recorded}))
    print(f"wrote {output}")


def file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
