"""Turns generated programs and directories of source into a data set."""

import hashlib
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from irgraph._native import Module
from irgraph.facts.verdicts import Position
from irgraph.graphs.enrich import with_evidence
from irgraph.graphs.peg import Peg, loop_peg
from irgraph.models.mvgnn.advice import ran_two_iterations
from irgraph.models.mvgnn.features import context_pairs
from irgraph.models.mvgnn.samples import PATTERNS, Sample, collate, peg_sample
from irgraph.profile.evidence import Evidence
from irgraph.support.errors import IrgraphError
from irgraph.training.mvgnn.compiled import optimised, profile_generated, prove_source, read_whole
from irgraph.training.mvgnn.dataset import NO_PATTERN, DataSet, Loops, write_data
from irgraph.training.mvgnn.generator.programs import generate
from irgraph.training.mvgnn.labels import Labeller, Truth, saw_no_dependence
from irgraph.training.mvgnn.sources import Originals, collect, source_flags

_LEVELS = ("-O0", "-O1", "-O2", "-O3", "-Os")
# pcc shows the model IR that no pass has touched, so most samples are of that.
_OPTIMISED_SHARE = 0.15
_PIPELINES = ("sroa,early-cse", "sroa,instcombine<no-verify-fixpoint>,gvn", "default<O1>")
_LONG_RUN_SHARE = 0.6


class Corpus:
    """Collects samples. One that equals an earlier one is left out, so none is in two families."""

    def __init__(self, work: Path, originals: Originals) -> None:
        self._work, self._originals = work, originals
        self._rows: list[tuple[str, bool, int, bool, bool]] = []
        self._samples: list[Sample] = []
        self._digests: set[bytes] = set()
        self._contexts: dict[str, list[NDArray[np.int64]]] = defaultdict(list)

    def add_generated(self, seed: str, kernels: int) -> None:
        random, program = Random(seed), generate(seed, kernels)
        made = profile_generated(self._work, program.source, random.choice(_LEVELS))
        bitcode = made.bitcode.read_bytes()
        module = Module(bitcode)
        other = optimised(bitcode, random.choice(_PIPELINES), "--disable-loop-unrolling")
        labeller = Labeller(made.source.name, program.source)
        one_run = read_whole(made.one_run, module)
        all_runs = read_whole(made.all_runs, module)
        for place in sorted(all_runs, key=lambda place: place[1].line):
            if not ran_two_iterations(all_runs[place]):
                continue
            truth, family = labeller.label(all_runs[place]), program.family_at(place[1].line)
            pegs = [loop_peg(module, *place)]
            self._contexts[family].append(context_pairs(pegs[0]))
            if random.random() < _OPTIMISED_SHARE:
                pegs += _surviving(other, *place)
            for peg in pegs:
                self._add(family, truth, peg)
            if (seen := one_run.get(place)) and ran_two_iterations(seen):
                if labeller.label(seen) == truth and random.random() < _LONG_RUN_SHARE:
                    seen = _lengthened(seen, random, pegs[0])
                self._add(family, truth, with_evidence(pegs[0], [seen]))

    def add_source(self, folder: Path, source: Path) -> bool:
        """Return whether the file had loops. The folder's name is their family."""
        flags = source_flags(folder, source)
        bitcode, loops = prove_source(self._work, source, flags, self._originals)
        if not loops:
            return False
        module, family = Module(bitcode), folder.resolve().name
        for loop in loops:
            for peg in _surviving(module, loop.function, loop.position):
                self._contexts[family].append(context_pairs(peg))
                if loop.truth:
                    self._add(family, loop.truth, peg)
        return True

    def _add(self, family: str, truth: Truth, peg: Peg) -> None:
        sample = peg_sample(peg)
        parts = [array.tobytes() for array in sample.values()]
        digest = hashlib.sha256(b"".join([*parts, bytes([truth.parallel])])).digest()
        if digest not in self._digests:
            self._digests.add(digest)
            pattern = PATTERNS.index(truth.pattern) if truth.pattern else NO_PATTERN
            profiled = bool(peg.nodes["entries"][0])
            rule = profiled and saw_no_dependence(peg)
            self._rows.append((family, truth.parallel, pattern, profiled, rule))
            self._samples.append(sample)

    def data(self) -> DataSet:
        if not self._rows:
            raise IrgraphError("no loop got a label")
        family, parallel, pattern, profiled, rule = map(np.array, zip(*self._rows, strict=True))
        return DataSet(
            Loops(family, parallel, pattern, profiled, rule, collate(self._samples)),
            {family: np.concatenate(pairs) for family, pairs in self._contexts.items()},
        )


def _surviving(module: Module, function: str, position: Position) -> Sequence[Peg]:
    try:
        return [loop_peg(module, function, position)]
    except IrgraphError:
        return []


def _lengthened(seen: Evidence, random: Random, peg: Peg) -> Evidence:
    """As if the program had run for longer, on larger data. Generated programs are brief."""
    entries = round(10 ** random.uniform(0, 4)) if random.random() < 0.6 else 1
    trips = 1 if 0 <= peg.nodes["trips"][0] <= 6 else round(10 ** random.uniform(0, 2.5))
    return replace(
        seen,
        entries=seen.entries * entries,
        iterations=seen.iterations * entries * trips,
        longest=seen.longest * trips,
    )


def make_corpus(
    output: Path, seed: int, nests: int, work: Path | None, folders: list[Path], unlike: list[Path]
) -> None:
    with tempfile.TemporaryDirectory(prefix="irgraph-") as scratch:
        work = work or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        making = Corpus(work, Originals.read(unlike))
        collect(making, seed, nests, folders)
    data = making.data()
    write_data(output, data, {"seed": seed, "nests": nests})
    print(f"wrote {len(data.loops)} samples of {len(data.contexts)} families to {output}")
