"""Builds a program with the profiler, runs it and reads what it saw."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from irgraph._native import Module
from irgraph.facts.verdicts import Position
from irgraph.profile.evidence import Evidence
from irgraph.profile.instrumenting import compile_arguments, link_arguments
from irgraph.profile.reading import read_profile
from irgraph.support import toolchain
from irgraph.support.errors import IrgraphError
from irgraph.support.running import run_tool

_LIMIT_S = 600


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
