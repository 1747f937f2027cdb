"""`irgraph eval` for MV-GNN: on held-out families, or on the labelled loops of a suite."""

import contextlib
import hashlib
import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track

from irgraph.facts.loops import Loop
from irgraph.graphs.enrich import with_evidence
from irgraph.graphs.peg import Peg, loop_peg
from irgraph.legality.judging import analyse
from irgraph.models.mvgnn.advice import LIKELY, ran_two_iterations
from irgraph.models.mvgnn.inference import load_runner, predict
from irgraph.models.mvgnn.samples import peg_sample
from irgraph.models.weights import Runner
from irgraph.support.errors import IrgraphError
from irgraph.training.mvgnn.compiled import build_profiled, read_whole, run_profiled
from irgraph.training.mvgnn.dataset import read_data
from irgraph.training.mvgnn.labels import saw_no_dependence
from irgraph.training.mvgnn.scores import Group, accuracy, majority_share, score_held_out
from irgraph.training.mvgnn.suite import Program, label_sites, read_suite
from irgraph.training.mvgnn.variants import (
    ABLATIONS,
    SHIPPED,
    WITH_PROFILE,
    WITHOUT_PROFILE,
    Variant,
    weight_files,
)
from irgraph.training.printing import percent, print_json, print_table


@dataclass(frozen=True, slots=True)
class Answer:
    """One labelled loop, and whether each method calls it parallel."""

    file: str
    line: int
    parallel: bool
    decided: bool
    profiled: bool
    methods: dict[str, bool]


@dataclass(frozen=True, slots=True)
class SuiteGroup(Group):
    parallel: int
    profiled: int


def labels_digest(programs: Iterable[Program]) -> str:
    rows = sorted(
        (source, sorted(marks.parallel), sorted(marks.listed or ()))
        for program in programs
        for source, marks in program.marks.items()
    )
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()


def score_suite(answers: Sequence[Answer]) -> list[SuiteGroup]:
    if not answers:
        raise IrgraphError("the suite has no labelled loop")
    groups = {"all loops": answers, "decided loops": [one for one in answers if one.decided]}
    return [_group(name, members) for name, members in groups.items() if members]


def _group(name: str, answers: Sequence[Answer]) -> SuiteGroup:
    labels = np.array([answer.parallel for answer in answers])
    accuracies = {
        method: accuracy(np.array([answer.methods[method] for answer in answers]), labels)
        for method in answers[0].methods
    }
    accuracies["majority class"] = majority_share(labels)
    profiled = sum(answer.profiled for answer in answers)
    return SuiteGroup(name, len(answers), accuracies, int(labels.sum()), profiled)


def _answers(program: Program, runners: dict[Variant, Runner]) -> Iterator[Answer]:
    with tempfile.TemporaryDirectory(prefix="irgraph-") as scratch:
        executable, profile = Path(scratch, "program"), Path(scratch, "profile")
        if program.run:
            build_profiled(executable, [*program.sources, *program.flags])
            run_profiled(executable, program.arguments, profile)
        for source, marks in program.marks.items():
            analysis = analyse(Path(source), program.flags, fp_reductions=True)
            seen = read_whole(profile, analysis.module) if program.run else {}
            loops = [loop for loop in analysis.loops if Path(source).samefile(loop.site.file)]
            labels = label_sites([loop.site for loop in loops], marks)
            for loop in loops:
                if label := labels.get(loop.site.id):
                    static = profiled = None
                    for verdict in loop.verdicts[:1]:
                        static = loop_peg(analysis.module, verdict.function, verdict.position)
                        evidence = seen.get((verdict.function, verdict.position))
                        if evidence and ran_two_iterations(evidence):
                            profiled = with_evidence(static, [evidence])
                    methods = _methods(loop, static, profiled, runners)
                    ran = profiled is not None
                    yield Answer(
                        source, loop.site.line, label.parallel, label.decided, ran, methods
                    )


def _methods(
    loop: Loop, static: Peg | None, profiled: Peg | None, runners: dict[Variant, Runner]
) -> dict[str, bool]:
    """With no profile, the model falls back on its static variant, and the rule on the analysis."""
    without = peg_sample(static) if static else None
    best = peg_sample(profiled) if profiled else without
    asked = {
        "MV-GNN": (WITH_PROFILE if profiled else WITHOUT_PROFILE, best),
        **{name: (each, best) for name, each in ABLATIONS.items() if each in runners},
        "static variant": (WITHOUT_PROFILE, without),
    }
    proved = loop.status in ("proved", "guarded")
    return {
        method: sample is not None and predict([sample], runners[variant])[0].probability >= LIKELY
        for method, (variant, sample) in asked.items()
    } | {"analysis": proved, "profile rule": saw_no_dependence(profiled) if profiled else proved}


def evaluate(data: Path, weights: Path | None, as_json: bool, ablations: Path | None) -> None:
    files = weight_files(weights or SHIPPED, ablations)
    (_score_suite if data.is_dir() else _score_held_out)(data, files, as_json)


def _score_suite(folder: Path, weights: Mapping[Variant, Path], as_json: bool) -> None:
    programs = read_suite(folder)
    progress = track(programs, "Profiling", console=Console(stderr=True), transient=True)
    runners = {variant: load_runner("onnx", path) for variant, path in weights.items()}
    with contextlib.chdir(folder):
        answers = [answer for program in progress for answer in _answers(program, runners)]
    groups, digest = score_suite(answers), labels_digest(programs)
    if as_json:
        print_json(labels_sha256=digest, groups=groups, loops=answers)
        return
    counts = {
        "labelled parallel": [str(group.parallel) for group in groups],
        "run by the profile": [str(group.profiled) for group in groups],
    }
    _print_groups(groups, counts)
    print(f"SHA-256 of the labels: {digest}")


def _score_held_out(data: Path, weights: Mapping[Variant, Path], as_json: bool) -> None:
    groups = score_held_out(read_data(data).loops, weights)
    if as_json:
        print_json(groups=groups)
        return
    others = {
        "calibration error": [f"{group.calibration_error:.3f}" for group in groups],
        "pattern": [percent(group.pattern_accuracy) for group in groups],
        "commonest pattern": [percent(group.pattern_majority) for group in groups],
    }
    _print_groups(groups, others)


def _print_groups(groups: Sequence[Group], others: dict[str, list[str]]) -> None:
    rows = {
        "": [group.name for group in groups],
        **{way: [percent(it.accuracy.get(way)) for it in groups] for way in groups[0].accuracy},
        "loops": [str(group.loops) for group in groups],
    }
    print_table(((name, *cells) for name, cells in (rows | others).items()), justify="right")
