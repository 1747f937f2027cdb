"""From a data set to a weights file."""

from dataclasses import asdict
from pathlib import Path

from irgraph.support.errors import IrgraphError
from irgraph.support.files import write_whole
from irgraph.tools.suggest.decoding.export import starting_state, to_onnx
from irgraph.training.process_group import joined
from irgraph.training.source.dataset import DataSet, read_examples
from irgraph.training.source.fit import Recipe, fit
from irgraph.training.source.presets import PRESETS


def train_on(
    path: Path,
    output: Path,
    recipe: Recipe,
    device: str,
    start: Path | None,
    checkpoint: Path | None,
) -> None:
    data = read_examples(path, recipe.task)
    if not data.examples:
        raise IrgraphError(f"{path} has no example for --model {recipe.task}")
    shape = PRESETS[recipe.preset].shape
    state = starting_state(start, shape, data.vocabulary) if start else None

    def report(epoch: int, loss: float) -> None:
        print(f"epoch {epoch} of {recipe.epochs}: loss {loss:.4f}", flush=True)

    with joined(device) as team:
        network = fit(data, recipe, team, report, state, checkpoint)
    if team.rank == 0:
        record = provenance(data, recipe, start)
        write_whole(output, to_onnx(network, recipe.task, data.vocabulary, record))
        print(f"wrote {output}, trained on {len(data.examples)} examples")


def provenance(data: DataSet, recipe: Recipe, start: Path | None) -> dict[str, object]:
    counts = {"examples": len(data.examples), "start": start and start.name}
    return asdict(recipe) | counts | {"data": data.provenance}
