"""Labels for other people's programs, which are compiled but never run."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from rich.progress import track

from irgraph.facts.loops import Loop
from irgraph.facts.verdicts import Verdict
from irgraph.legality.judging import Analysis
from irgraph.training.mvgnn.labels import Truth
from irgraph.training.mvgnn.pragmas import WrittenLoop, written_loops

_SUFFIXES = (".c", ".cc", ".cpp")
_ORDERED = ("early-exit", "not-counted")
_ORDERED_CALLS = ("printf", "fprintf", "puts", "fscanf", "fread", "fwrite", "rand")
_RUN = 12  # tokens
_COPIED_SHARE = 0.6
_KERNELS_PER_PROGRAM = 100


def source_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix in _SUFFIXES and path.is_file())


def source_flags(folder: Path, source: Path) -> list[str]:
    """As for clangd, `compile_flags.txt` may give one flag a line."""
    listing = folder / "compile_flags.txt"
    flags = listing.read_text("utf-8").splitlines() if listing.exists() else []
    return [f"-I{source.parent}", *filter(None, flags)]


@dataclass(frozen=True, slots=True)
class Originals:
    """The runs of tokens in the loops of programs that must not be trained on."""

    runs: frozenset[tuple[bytes, ...]]

    @classmethod
    def read(cls, folders: Iterable[Path]) -> "Originals":
        texts = (path.read_bytes() for folder in folders for path in source_files(folder))
        return cls(
            frozenset(run for text in texts for x in written_loops(text) for run in _runs(x))
        )

    def copied_by(self, loop: WrittenLoop) -> bool:
        runs = _runs(loop)
        return bool(runs) and len(runs & self.runs) >= _COPIED_SHARE * len(runs)


def _runs(loop: WrittenLoop) -> set[tuple[bytes, ...]]:
    return {loop.words[start : start + _RUN] for start in range(len(loop.words) - _RUN + 1)}


def label_loops(analysis: Analysis, originals: Originals) -> Iterator[tuple[Verdict, Truth | None]]:
    """Every loop that is no copy. Its label is a proof, or else the programmer's directive."""
    written = {
        (name, loop.line): loop
        for name in {loop.site.file for loop in analysis.loops} & analysis.unit.files.keys()
        for loop in written_loops(analysis.unit.files[name].text)
    }
    for loop in analysis.loops:
        text = written.get((loop.site.file, loop.site.line))
        if loop.verdicts and text and not originals.copied_by(text):
            yield loop.verdicts[0], loop_truth(loop, marked=text.marked)


def loop_truth(loop: Loop, *, marked: bool) -> Truth | None:
    verdict = loop.verdicts[0]
    if verdict.threading:
        return Truth(True, None)
    if verdict.status == "dependent":
        # With a directive too, the programmer has used a lock or a clause that we do not read.
        return None if marked else Truth(False, None)
    if marked:
        return Truth(True, None)
    obstacle = verdict.obstacle
    ordered = obstacle and (obstacle.code in _ORDERED or obstacle.subject in _ORDERED_CALLS)
    return Truth(False, None) if ordered else None


class Collector(Protocol):
    """The corpus of MV-GNN, or that of the clause model."""

    def add_generated(self, seed: str, kernels: int) -> None: ...

    def add_source(self, folder: Path, source: Path) -> bool: ...


def collect(corpus: Collector, seed: int, nests: int, folders: Iterable[Path]) -> None:
    """Add generated nests to the corpus, and then the files of the folders."""
    files = [(folder, source) for folder in folders for source in source_files(folder)]
    # No thread may redraw the bar, since the analysis forks.
    for done in track(range(0, nests, _KERNELS_PER_PROGRAM), "Profiling", auto_refresh=False):
        corpus.add_generated(f"{seed}.{done}", min(_KERNELS_PER_PROGRAM, nests - done))
    tracked = track(files, "Analysing", auto_refresh=False) if files else ()
    if empty := sum(not corpus.add_source(*each) for each in tracked):
        print(f"{empty} of {len(files)} files have no loop to learn from, or do not compile alone")
