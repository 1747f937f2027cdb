"""The costly half of a corpus: compiling, running and proving. What it leaves can be reused."""

import hashlib
import json
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from irgraph._native import Module
from irgraph.facts.verdicts import Position
from irgraph.legality.judging import analyse, emit_bitcode
from irgraph.profile.evidence import Evidence
from irgraph.profile.instrumenting import compile_arguments, link_arguments
from irgraph.profile.reading import read_profile
from irgraph.support import toolchain
from irgraph.support.errors import IrgraphError
from irgraph.support.files import write_whole
from irgraph.support.isolation import isolated
from irgraph.support.running import run_tool
from irgraph.training.mvgnn.generator.programs import SUPPORT
from irgraph.training.mvgnn.labels import Truth
from irgraph.training.mvgnn.sources import Originals, label_loops

_LIMIT_S = 600
_OTHER_INPUTS = ("2", "3", "4")
_SOURCE_LIMIT_S = 120


def build_profiled(program: Path, words: Sequence[str]) -> None:
    """`words` are clang's sources and flags."""
    profiler = [*compile_arguments(program.parent), *link_arguments()]
    _run([str(toolchain.clang()), "-w", *words, *profiler, "-o", str(program)])


def run_profiled(program: Path, arguments: Sequence[str], profile: Path) -> None:
    _run([str(program), *arguments], PCC_PROFILE_DIR=str(profile))


def read_whole(folder: Path, module: Module) -> Mapping[tuple[str, Position], Evidence]:
    """A compile makes do with part of a profile; labels and scores must not."""
    profile = read_profile(folder, module)
    if profile.notes:
        raise IrgraphError(profile.notes[0])
    return profile.loops


def _run(command: Sequence[str], **variables: str) -> None:
    none, environment = subprocess.DEVNULL, os.environ | variables
    run_tool(command, tail=2000, stdin=none, stdout=none, env=environment, timeout=_LIMIT_S)


@dataclass(frozen=True, slots=True)
class Profiled:
    """The model sees `one_run`. Labels come from `all_runs`, which had more inputs."""

    source: Path
    bitcode: Path
    one_run: Path
    all_runs: Path


@dataclass(frozen=True, slots=True)
class LabelledLoop:
    function: str
    position: Position
    truth: Truth | None


def place(work: Path, *contents: bytes) -> Path:
    """A name under `work` that changes with the contents."""
    return work.resolve() / hashlib.sha256(b"\0".join(contents)).hexdigest()[:20]


def profile_generated(work: Path, source: str, level: str) -> Profiled:
    folder = place(work, source.encode(), level.encode(), SUPPORT.read_bytes())
    made = Profiled(*(folder / name for name in ("loops.c", "loops.bc", "one", "all")))
    if not made.bitcode.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        made.source.write_text(source, "utf-8")
        flags, program = [level, f"-I{SUPPORT.parent}"], folder / "loops"
        build_profiled(program, [*flags, str(made.source), str(SUPPORT), "-lm"])
        run_profiled(program, ["1"], made.one_run)
        shutil.copytree(made.one_run, made.all_runs)
        for number in _OTHER_INPUTS:
            run_profiled(program, [number], made.all_runs)
        program.unlink()
        write_whole(made.bitcode, emit_bitcode(made.source, flags))
    return made


def prove_source(
    work: Path, source: Path, flags: Sequence[str], originals: Originals
) -> tuple[bytes, list[LabelledLoop]]:
    """The file's bitcode and loops. It has none if it does not compile alone."""
    key = repr((source.resolve(), flags, len(originals.runs))).encode()
    stem = place(work, key, source.read_bytes())
    listing, bitcode = stem.with_suffix(".json"), stem.with_suffix(".bc")

    def prove() -> list[dict[str, object]]:
        analysis = analyse(source, flags, fp_reductions=True)  # as a programmer sees reductions
        code = analysis.bitcode
        bitcode.write_bytes(code)
        return [
            asdict(LabelledLoop(verdict.function, verdict.position, truth))
            for verdict, truth in label_loops(analysis, originals)
        ]

    if not listing.exists():
        try:
            found = isolated(prove, limit_s=_SOURCE_LIMIT_S)
        except IrgraphError:
            found = []
        write_whole(listing, json.dumps(found).encode())
    loops = [
        LabelledLoop(x["function"], Position(**x["position"]), x["truth"] and Truth(**x["truth"]))
        for x in json.loads(listing.read_bytes())
    ]
    return bitcode.read_bytes() if loops else b"", loops


def optimised(bitcode: bytes, pipeline: str, *options: str) -> Module:
    command = [str(toolchain.llvm_tool("opt")), f"-passes={pipeline}", *options]
    return Module(run_tool(command, f"opt failed on {pipeline}", input=bitcode).stdout)
