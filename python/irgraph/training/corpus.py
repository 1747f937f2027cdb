"""Makes a data set step by step in a work folder, so that a stopped run can go on."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from irgraph._native import LLVM_VERSION
from irgraph.training.dataset import read_samples, write_samples
from irgraph.training.generator.nests import Nest, generate
from irgraph.training.timing import build_unit, is_built, time_unit
from irgraph.training.units import NESTS_PER_UNIT

Step = Callable[[], None]


@dataclass(frozen=True, slots=True)
class Corpus:
    seed: int
    count: int
    work: Path

    def builds(self) -> list[Step]:
        """What is left to compile."""
        return [partial(build_unit, *unit) for unit in self._units() if not is_built(unit[1])]

    def timings(self) -> list[Step]:
        """What is left to time once all is compiled. These steps need an idle machine."""
        return [partial(_time, *unit) for unit in self._units() if not _times(unit[1]).exists()]

    def write(self, path: Path) -> int:
        """Join the finished steps into a data set, and return its number of nests."""
        samples = [sample for _, folder in self._units() for sample in read_samples(_times(folder))]
        processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        origin = {
            "seed": self.seed,
            "generated": self.count,
            "llvm": LLVM_VERSION,
            "processor": processor and processor[1],
            "cores": len(os.sched_getaffinity(0)),
        }
        write_samples(path, samples, origin)
        return len(samples)

    def _units(self) -> Iterator[tuple[Sequence[Nest], Path]]:
        nests = generate(self.seed, self.count)
        for start in range(0, len(nests), NESTS_PER_UNIT):
            unit = nests[start : start + NESTS_PER_UNIT]
            # Named by content, so that another seed's leftovers are never taken for this one's.
            yield unit, self.work.absolute() / hashlib.sha256(repr(unit).encode()).hexdigest()[:16]


def _times(folder: Path) -> Path:
    return folder / "times.jsonl"


def _time(nests: Sequence[Nest], folder: Path) -> None:
    write_samples(_times(folder), time_unit(nests, folder), {})
