"""Builds a compilation with clang or pcc, for the commands that show what pcc does."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from irgraph.report.records import LoopRecord, read_report
from irgraph.support import toolchain
from irgraph.support.journal import UNLISTED_VARIABLE
from irgraph.support.running import module_command, module_environment, run_tool
from irgraph.tools.project.compilation import Compilation

LIBRARIES = ("-lm", "-pthread")  # for a program that a command builds from one file


def build_with_clang(compilation: Compilation, output: Path, more: Sequence[str] = ()) -> None:
    command = [str(toolchain.clang()), *_arguments(compilation, output, more)]
    run_tool(command, f"cannot build {compilation.source}")


def build_with_pcc(
    compilation: Compilation, output: Path, more: Sequence[str] = ()
) -> tuple[LoopRecord, ...]:
    """Return what became of each loop. The report is left beside `output`."""
    report = output.with_suffix(".json")
    report.unlink(missing_ok=True)  # pcc would add to an earlier build's
    build_unreported(compilation, output, [*more, f"-fml-report={report}"])
    return read_report(report)


def build_unreported(compilation: Compilation, output: Path, more: Sequence[str] = ()) -> None:
    """As `build_with_pcc`, which must also judge the loops that can get no threads."""
    own = ["-fml-parallelize", *compilation.pcc_flags]
    run_pcc(
        [*own, *_arguments(compilation, output, more)], f"cannot build {compilation.source}", {}
    )


def run_pcc(
    arguments: Sequence[str], failure: str, variables: Mapping[str, str], folder: Path | None = None
) -> None:
    """Of what it says, only its own notes are passed on."""
    environment = {**module_environment(), UNLISTED_VARIABLE: "1", **variables}
    command = [*module_command("irgraph.driver"), *arguments]
    said = run_tool(command, failure, env=environment, cwd=folder).stderr
    for line in said.decode(errors="replace").splitlines():
        if line.startswith("pcc: note:"):
            print(line, file=sys.stderr)


def _arguments(compilation: Compilation, output: Path, more: Sequence[str]) -> list[str]:
    mode = ["--driver-mode=g++"] if compilation.is_cxx else []
    return [*mode, *compilation.words(), "-o", str(output), *more]
