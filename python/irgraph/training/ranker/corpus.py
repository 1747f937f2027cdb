"""Makes a data set step by step in a work folder, so that a stopped run can go on."""

import fcntl
import hashlib
import json
import shutil
import socket
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from irgraph.training.ranker.dataset import Rival, Sample, TimedNest, read_samples, write_samples

_UNTIMED = "untimed.json"
Task = Callable[[], None]

_TIMES = "times.jsonl"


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


@dataclass(frozen=True, slots=True)
class Corpus:
    """Every process that runs a task must see `work` under that name."""

    steps: Sequence[Step]
    work: Path

    def builds(self) -> list[Task]:
        """What is left to compile."""
        left = (step for step in self.steps if not self._folder(step).exists())
        return [partial(_build, step, self._folder(step)) for step in left]

    def timings(self) -> list[Task]:
        """What is left to time once all is compiled. These tasks need an idle machine."""
        left = (step for step in self.steps if not (self._folder(step) / _TIMES).exists())
        return [partial(_time, step, self._folder(step)) for step in left]

    def write(self, path: Path) -> int:
        """Join the finished steps into a data set, and return its number of nests."""
        parts = [self._folder(step) / _TIMES for step in self.steps]
        samples = [sample for part in parts for sample in read_samples(part) if sample.nests]
        write_samples(path, samples, {})
        return sum(len(sample.nests) for sample in samples)

    def _folder(self, step: Step) -> Path:
        # Named by content, so that another run's leftovers are never taken for this one's.
        return self.work / hashlib.sha256(ascii(step).encode()).hexdigest()[:16]


def _build(step: Step, folder: Path) -> None:
    """The folder gets its name only once it is whole."""
    partial = Path(tempfile.mkdtemp(dir=folder.parent, suffix=".partial"))
    try:
        step.build(partial)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _time(step: Step, folder: Path) -> None:
    # The workers of one machine take turns, since each needs all its cores.
    with (folder.parent / f"{socket.gethostname()}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        write_samples(folder / _TIMES, [step.time(folder)], {})
