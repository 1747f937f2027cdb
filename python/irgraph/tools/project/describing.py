"""What pcc says of one compilation's loops, with as little work as the build has left to do.

The driver runs in a fork of this process, which has loaded the pipeline and the models. It runs in
the build's folder with the build's words, so the verdicts that the build has cached are found.
"""

import gc
import os
import re
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from enum import IntEnum
from functools import cache, partial
from importlib import import_module
from pathlib import Path

from irgraph.driver.build import build
from irgraph.driver.link_line import LinkLine
from irgraph.invocation.options import Options, parse_options
from irgraph.report.project import Compiled, Details, Entry, Key, keys_of, renamed
from irgraph.report.records import read_report
from irgraph.support import installation
from irgraph.support.errors import IrgraphError
from irgraph.support.isolation import Worker, isolated
from irgraph.support.journal import UNLISTED_VARIABLE
from irgraph.support.limits import Limits
from irgraph.tools.project.compilation import Compilation

_DETAILS_LIMIT_S = 120
# What the driver imports only when a source needs it.
_LATE_MODULES = (
    *("driver.sources", "driver.diagnostics", "driver.reporting", "compiler.pipeline"),
    *("compiler.same_bits", "emit.overlay", "plan.nests.selection", "plan.ranker"),
    *("report.advice", "report.choices", "report.kinds.tasks"),
    *("report.details", "profile.reading", "compiler.diagnosing"),
)


class Depth(IntEnum):
    """How much is found out about each loop."""

    BRIEF = 0  # what a terminal shows, so the models see only the loops that are in doubt
    REPORT = 1
    DETAILED = 2  # also its work and its graph


def preload() -> None:
    """Call once before `describe`. Loading takes longer than most files take to analyse."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # a fork would lose its threads
    with suppress(IrgraphError):  # the compile that needs the part will say what is wrong
        for name in _LATE_MODULES:
            import_module(f"irgraph.{name}")
        import_module("numpy.random")
        from irgraph.models import clauses
        from irgraph.models.contraph.inference import load_model
        from irgraph.models.mvgnn.inference import STATIC, load_runner
        from irgraph.plan.ranker import load_weights

        load_weights()
        load_runner("onnx", STATIC)
        load_model(clauses.SHIPPED, clauses.FEATURE_VERSION)
    gc.freeze()  # a fork that collected would copy every page


def describe(
    compilation: Compilation, output: Path | None, *, depth: Depth
) -> tuple[Compiled, list[Path]]:
    """Also return the files that it read. The object goes to `output`, or is not generated."""
    with tempfile.TemporaryDirectory(prefix="irgraph-") as scratch:
        serve = partial(_describe, compilation, output, depth=depth)
        try:
            with closing(Worker(serve, Limits(0))) as worker:
                return worker.ask(Path(scratch))
        except IrgraphError as error:
            return Compiled(compilation.source.resolve(), failure=str(error)), []


def _describe(
    compilation: Compilation, output: Path | None, scratch: Path, *, depth: Depth
) -> tuple[Compiled, list[Path]]:
    source, folder = compilation.source.resolve(), compilation.folder
    report, listed, said = scratch / "report.json", scratch / "read.d", scratch / "said"
    own = ["-fml-parallelize", *compilation.pcc_flags, f"-fml-report={report}"]
    # Without -w, a build's -Werror would fail on the warning options that only GCC has.
    more = ["-c", "-w", "-o", str(output or os.devnull), "-MD", "-MF", str(listed)]
    options = parse_options([*own, *compilation.words_in_folder(), *more]).anchored()
    options = options.changed(
        clang_arguments=options.words, only_describes=not output, is_brief=depth == Depth.BRIEF
    )
    gc.disable()
    tempfile.tempdir = str(scratch)  # which goes even if this process is killed
    os.environ[UNLISTED_VARIABLE] = "1"
    try:
        os.chdir(folder)
    except OSError as error:
        raise IrgraphError(f"cannot build {source}: {folder}: {error.strerror}") from error
    with said.open("wb") as messages:
        for stream in (1, 2):
            os.dup2(messages.fileno(), stream)
    status = build("pcc", installation.clang(compilation.is_cxx), options, LinkLine(options.words))
    text = said.read_bytes().decode(errors="replace").strip()
    if status:
        return Compiled(source, failure=f"cannot build {compilation.source}:\n{text}".strip()), []
    if not report.exists():
        raise IrgraphError(f"{compilation.source} is not compiled as C or C++ source")
    records, details = read_report(report), {}
    notes = [line for line in text.splitlines() if line.startswith("pcc: note:")]
    absolute = cache(lambda file: str((folder / file).resolve()))
    if depth == Depth.DETAILED and records:
        try:
            work = partial(_details, compilation, options, absolute)
            details = isolated(work, limit_s=_DETAILS_LIMIT_S)
        except IrgraphError as error:
            notes.append(f"irgraph: note: {compilation.source} has no graphs: {error}")
    keys = keys_of((absolute(each.file), each.line, each.column) for each in records)
    entries = (
        Entry(key, renamed(record, absolute), details.get(key, Details()))
        for key, record in zip(keys, records, strict=True)
    )
    return Compiled(source, tuple(entries), tuple(notes)), [folder / it for it in _read(listed)]


def _read(listed: Path) -> list[str]:
    """The prerequisites in a dependency file's first rule."""
    text = os.fsdecode(listed.read_bytes()) if listed.exists() else ""
    rule = text.replace("\\\n", " ").partition("\n")[0].partition(": ")[2]
    names = re.findall(r"(?:\\[ #]|\S)+", rule)
    return [re.sub(r"\\([ #])", r"\1", name).replace("$$", "$") for name in names]


def _details(
    compilation: Compilation, options: Options, absolute: Callable[[str], str]
) -> dict[Key, Details]:
    from irgraph.legality.judging import analyse
    from irgraph.profile.evidence import Profile
    from irgraph.profile.reading import read_profile
    from irgraph.report.details import loop_details

    source = Path(compilation.name or compilation.source)
    analysis = analyse(source, compilation.flags, fp_reductions=options.fp_reductions)
    folder = options.profile_use
    profile = read_profile(folder, analysis.module) if folder else Profile()
    return loop_details(analysis, profile, absolute)
