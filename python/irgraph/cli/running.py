"""Builds a compilation with clang or pcc, for the commands that show what pcc does."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from irgraph.cli.compilation import Compilation
from irgraph.report.document import read_report
from irgraph.report.records import LoopRecord
from irgraph.support import toolchain
from irgraph.support.errors import IrgraphError
from irgraph.support.startup import module_command, module_environment

_CXX_SUFFIXES = frozenset({".C", ".cc", ".cp", ".cpp", ".CPP", ".c++", ".cxx", ".ii"})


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
    pcc = [*module_command("irgraph.driver"), "-fml-parallelize", *compilation.pcc_flags]
    _build([*pcc, f"-fml-report={report}"], compilation, output, more, variables)
    if not report.exists():
        raise IrgraphError(f"{compilation.source} is not compiled as C or C++ source")
    return read_report(report)


def _build(
    compiler: Sequence[str],
    compilation: Compilation,
    output: Path,
    more: Sequence[str],
    variables: Mapping[str, str] | None = None,
) -> None:
    source = compilation.source
    # Flags follow the file, as libraries must, except a language, which must come before it.
    flags = compilation.flags
    pairs = zip(flags, [*flags[1:], ""], strict=False)
    languages = [flag[2:] or value for flag, value in pairs if flag.startswith("-x")][-1:]
    cxx = languages == ["c++"] if languages else source.suffix in _CXX_SUFFIXES
    command = [
        *compiler,
        *(["--driver-mode=g++"] if cxx else []),
        *(f"-x{language}" for language in languages),
        f"./{source}" if str(source).startswith("-") else str(source),
        *(*flags, *more, "-Qunused-arguments", "-o", str(output)),
    ]
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        errors="replace",
        env={**module_environment(), **(variables or {})},
        check=False,
    )
    if done.returncode:
        raise IrgraphError(f"cannot build {source}:\n{done.stderr.strip()}")
    for line in done.stderr.splitlines():
        if line.startswith("pcc: note:"):
            print(line, file=sys.stderr)
