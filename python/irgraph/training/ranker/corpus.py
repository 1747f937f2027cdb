"""Makes a data set step by step in a work folder, so that a stopped run can go on."""

import fcntl
import hashlib
import json
import shutil
import socket
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

from irgraph.training.ranker.dataset import Rival, Sample, TimedNest, write_samples

_UNTIMED = "untimed.json"

TIMES = "times.jsonl"


class Step(Protocol):
    """One source file, which is first built and later timed in a folder of its own.

    Its `repr` names that folder, so it must show all that decides the result.
    """

    def build(self, folder: Path) -> None: ...

    def time(self, folder: Path) -> Sample: ...


def save_untimed(folder: Path, nests: Sequence[tuple[TimedNest, Mapping[str, Any]]]) -> None:
    """Each nest comes with a recipe for running each of its plans, by name."""
    rows = [{**asdict(nest), "times": recipes} for nest, recipes in nests]
    (folder / _UNTIMED).write_text(json.dumps(rows))


def load_untimed(folder: Path) -> list[tuple[TimedNest, dict[str, Any]]]:
    return [
        (
            TimedNest(**row | {"rivals": [Rival(**r) for r in row["rivals"]], "times": {}}),
            row["times"],
        )
        for row in json.loads((folder / _UNTIMED).read_bytes())
    ]


def microseconds(seconds: Sequence[float]) -> list[float]:
    return [float(f"{1e6 * each:.4g}") for each in seconds]


def step_folder(work: Path, step: Step) -> Path:
    # Named by content, so that another run's leftovers are never taken for this one's.
    return work / hashlib.sha256(ascii(step).encode()).hexdigest()[:16]


def build_step(step: Step, folder: Path) -> None:
    """The folder gets its name only once it is whole."""
    partial = Path(tempfile.mkdtemp(dir=folder.parent, suffix=".partial"))
    try:
        step.build(partial)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def time_step(step: Step, folder: Path) -> None:
    # The workers of one machine take turns, since each needs all its cores.
    with (folder.parent / f"{socket.gethostname()}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        write_samples(folder / TIMES, [step.time(folder)], {})
