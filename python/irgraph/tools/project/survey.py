"""Runs pcc over a project's compiles, on every core, and collects what it says of each loop."""

import io
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import redirect_stderr
from functools import cache, partial
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from irgraph.invocation.options import parse_options
from irgraph.report.project import Compiled, Details, Entry, Key, keys_of, renamed
from irgraph.support.errors import IrgraphError
from irgraph.support.isolation import isolated
from irgraph.tools.project.building import build_with_pcc
from irgraph.tools.project.compilation import Compilation
from irgraph.tools.project.workers import local_workers

_DETAILS_LIMIT_S = 120
_interrupted = threading.Event()  # in a worker: drop the compiles that are already queued for it


def survey(
    compilations: Sequence[Compilation], objects: Mapping[Compilation, Path], *, detailed: bool
) -> list[Compiled]:
    """One result for each compilation. Those in `objects` also write their code there."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    try:
        with local_workers(len(compilations), interruptible=False) as pool:
            # The workers are forked here, before the progress bar starts its thread.
            futures = [
                pool.submit(_work, it, objects.get(it), detailed=detailed) for it in compilations
            ]
            with progress:
                list(progress.track(as_completed(futures), len(futures), description="Analysing"))
            return [future.result() for future in futures]
    except BrokenProcessPool as error:
        raise IrgraphError("an analysis process was killed, perhaps for lack of memory") from error


def _work(compilation: Compilation, output: Path | None, *, detailed: bool) -> Compiled:
    """Ctrl-C stops a busy worker's compile and cleans up. An idle one would print a traceback."""
    if _interrupted.is_set():
        raise KeyboardInterrupt
    signal.signal(signal.SIGINT, signal.default_int_handler)
    source = compilation.source.resolve()
    try:
        with redirect_stderr(io.StringIO()) as said:
            entries, notes = _entries(compilation, output, detailed=detailed)
        return Compiled(source, entries, (*said.getvalue().splitlines(), *notes))
    except IrgraphError as error:
        return Compiled(source, failure=str(error))
    except KeyboardInterrupt:
        _interrupted.set()
        raise
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def _entries(
    compilation: Compilation, output: Path | None, *, detailed: bool
) -> tuple[tuple[Entry, ...], list[str]]:
    with tempfile.TemporaryDirectory(prefix="irgraph-") as scratch:
        # Without -w, a build's -Werror would fail on the warning options that only GCC has.
        more = ["-c", "-w", "-o", str(output or os.devnull)]
        records = build_with_pcc(compilation, Path(scratch, "unit"), more)
    folder = compilation.folder
    absolute = cache(lambda file: str((folder / file).resolve()))
    details, notes = {}, []
    if detailed and records:
        try:
            details = isolated(partial(_details, compilation, absolute), limit_s=_DETAILS_LIMIT_S)
        except IrgraphError as error:
            notes.append(f"irgraph: note: {compilation.source} has no graphs: {error}")
    keys = keys_of((absolute(each.file), each.line, each.column) for each in records)
    entries = (
        Entry(key, renamed(record, absolute), details.get(key, Details(record.line)))
        for key, record in zip(keys, records, strict=True)
    )
    return tuple(entries), notes


def _details(compilation: Compilation, absolute: Callable[[str], str]) -> dict[Key, Details]:
    from irgraph.legality.judging import analyse
    from irgraph.profile.evidence import Profile
    from irgraph.profile.reading import read_profile
    from irgraph.report.details import loop_details

    options = parse_options([*compilation.flags, *compilation.pcc_flags])
    analysis = analyse(compilation.source, compilation.flags, fp_reductions=options.fp_reductions)
    folder = options.profile_use
    profile = read_profile(folder, analysis.module) if folder else Profile()
    return loop_details(analysis, profile, absolute)
