"""Turns generated programs and directories of source into samples, one resumable step a file."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from random import Random

from irgraph.models.contraph.tokens import loop_tokens
from irgraph.support.errors import IrgraphError
from irgraph.support.isolation import isolated
from irgraph.training.clauses.dataset import VERSION, Sample, read_samples, write_samples
from irgraph.training.clauses.families import WEIGHTS
from irgraph.training.clauses.labelling import generated_samples, source_samples
from irgraph.training.clauses.units import PIPELINES, folder_flags
from irgraph.training.mvgnn.compiled import place
from irgraph.training.mvgnn.generator.programs import generate
from irgraph.training.mvgnn.pragmas import written_loops
from irgraph.training.mvgnn.sources import Originals, collect, source_files

_PIPELINES_PER_FILE = 2
_SOURCE_LIMIT_S = 120


class Corpus:
    """Collects samples. `dropped` counts those left out, by cause."""

    def __init__(self, work: Path, originals: Originals) -> None:
        self._work, self._originals = work, originals
        self._texts: set[tuple[bytes, frozenset[str]]] = set()
        self.samples: list[Sample] = []
        self.dropped: Counter[str] = Counter()

    def add_generated(self, seed: str, kernels: int) -> None:
        program = generate(f"clauses.{seed}", kernels, WEIGHTS)
        pipelines = Random(seed).sample(PIPELINES, _PIPELINES_PER_FILE)
        self._add([program.source], lambda: generated_samples(program, pipelines))

    def add_source(self, folder: Path, source: Path) -> bool:
        """Return whether the file compiled alone and had a labelled loop."""
        folder, source = folder.resolve(), folder.resolve() / source.relative_to(folder)
        pipelines = Random(source.name + source.parent.name).sample(PIPELINES, _PIPELINES_PER_FILE)

        def samples() -> list[Sample]:
            try:
                return isolated(
                    lambda: list(source_samples(folder, source, pipelines)), limit_s=_SOURCE_LIMIT_S
                )
            except IrgraphError:
                return []

        key = [str(folder), str(source), source.read_text("latin-1"), *folder_flags(folder, source)]
        return self._add(key, samples)

    def _add(self, key: Sequence[str], make: Callable[[], Iterable[Sample]]) -> bool:
        part = place(self._work, ascii((VERSION, key)).encode()).with_suffix(".npz")
        if not part.exists():
            write_samples(part, list(make()), {})
        samples = read_samples(part)
        for sample in samples:
            # Names are not among the tokens, so no renamed copy is in two families.
            text = loop_tokens(sample.text).tobytes(), sample.clauses
            if any(map(self._originals.copied_by, written_loops(sample.text.encode())[:1])):
                self.dropped["like a loop of --unlike"] += 1
            elif text in self._texts:
                self.dropped["repeated"] += 1
            else:
                self._texts.add(text)
                self.samples.append(sample)
        return bool(samples)


def make_corpus(
    output: Path, seed: int, nests: int, work: Path | None, folders: list[Path], unlike: list[Path]
) -> None:
    if barren := [folder for folder in (*folders, *unlike) if not source_files(folder)]:
        raise IrgraphError(f"{barren[0]} holds no C or C++ source")
    with tempfile.TemporaryDirectory(prefix="irgraph-") as scratch:
        work = work or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        making = Corpus(work, Originals.read(unlike))
        collect(making, seed, nests, folders)
    for cause, count in making.dropped.items():
        print(f"left out as {cause}: {count}")
    if not making.samples:
        raise IrgraphError("no loop got a label")
    write_samples(output, making.samples, {"seed": seed, "nests": nests})
    origins = Counter(sample.origin for sample in making.samples)
    labels = ", ".join(f"{count} by {origin}" for origin, count in origins.items())
    print(f"wrote {len(making.samples)} loops to {output}; labelled: {labels}")
