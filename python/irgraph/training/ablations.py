"""Finds the ablations: weights trained with a view left out, which only `irgraph eval` reads."""

from collections.abc import Iterable
from pathlib import Path

from irgraph import models
from irgraph.report.sources import note

# Those of the shipped weights. An installed package has no such folder.
IN_CHECKOUT = Path(__file__).parents[3] / "data" / "ablations"


def find_ablations(names: Iterable[str], beside: Path, folder: Path | None) -> dict[str, Path]:
    """Those of the files that are in `folder`, or without one in the weights' folder `beside`."""
    is_shipped = beside.resolve().is_relative_to(Path(models.__file__).resolve().parent)
    places = [folder] if folder else [beside, IN_CHECKOUT] if is_shipped else [beside]
    found = {
        name: next((it / name for it in places if (it / name).exists()), None) for name in names
    }
    missing = ", ".join(name for name, path in found.items() if not path)
    if missing and folder:
        note(f"{folder} lacks {missing}, which are not scored")
    elif missing and is_shipped:
        note(
            f"{missing} are not installed; to score them, pass --ablations CHECKOUT/data/ablations"
        )
    return {name: path for name, path in found.items() if path}


def other_views(weights: Path, views: Iterable[str], folder: Path | None) -> dict[str, Path]:
    """By view, the ablations of a ConTraPh model, such as `ranker.text.onnx` for `ranker.onnx`."""
    names = {f"{weights.stem}.{each}{weights.suffix}": each for each in views}
    found = find_ablations(names, weights.parent, folder)
    return {names[name]: path for name, path in found.items()}
