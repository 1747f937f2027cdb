"""Builds a compilation with clang or pcc, for the commands that show what pcc does."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from irgraph.report.records import LoopRecord, read_report
from irgraph.support import toolchain
from irgraph.support.errors import IrgraphError
from irgraph.support.journal import UNLISTED_VARIABLE
from irgraph.support.running import module_command, module_environment, run_tool
from irgraph.tools.project.compilation import Compilation

LIBRARIES = ("-lm", "-pthread")  # for a program that a command builds from one file


def build_with_clang(compilation: Compilation, output: Path, more: Sequence[str] = ()) -> None:
    _build([str(toolchain.clang())], compilation, output, more)


def build_with_pcc(
    compilation: Compilation,
    output: Path,
    more: Sequence[str] = (),
    variables: Mapping[str, str] | None = None,
) -> tuple[LoopRecord, ...]:
    """Return what became of each loop. The report is left beside `output`."""
    report = output.with_suffix(".json")
    report.unlink(missing_ok=True)  # pcc would add to an earlier build's
    _build([*_pcc(compilation), f"-fml-report={report}"], compilation, output, more, variables)
    if not report.exists():
        raise IrgraphError(f"{compilation.source} is not compiled as C or C++ source")
    return read_report(report)


def build_unreported(compilation: Compilation, output: Path, more: Sequence[str] = ()) -> None:
    """As `build_with_pcc`, which must also judge the loops that can get no threads."""
    _build(_pcc(compilation), compilation, output, more)


def _pcc(compilation: Compilation) -> list[str]:
    return [*module_command("irgraph.driver"), "-fml-parallelize", *compilation.pcc_flags]


def _build(
    compiler: Sequence[str],
    compilation: Compilation,
    output: Path,
    more: Sequence[str],
    variables: Mapping[str, str] | None = None,
) -> None:
    mode = ["--driver-mode=g++"] if compilation.is_cxx else []
    command = [*compiler, *mode, *compilation.words(), "-o", str(output), *more]
    environment = {**module_environment(), UNLISTED_VARIABLE: "1", **(variables or {})}
    said = run_tool(command, f"cannot build {compilation.source}", env=environment).stderr
    for line in said.decode(errors="replace").splitlines():
        if line.startswith("pcc: note:"):
            print(line, file=sys.stderr)
