"""Runs pcc over a project's compiles, on every core, and collects what it says of each loop."""

import signal
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import as_completed
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from irgraph.report.project import Compiled
from irgraph.support.errors import IrgraphError
from irgraph.tools.project.compilation import Compilation
from irgraph.tools.project.describing import Depth, describe, preload
from irgraph.tools.project.remembering import recall, remember
from irgraph.tools.project.workers import local_workers

_interrupted = threading.Event()  # in a worker: drop the compiles that are already queued for it


def survey(
    compilations: Sequence[Compilation],
    objects: Mapping[Compilation, Path],
    built: Collection[Compilation],
    *,
    depth: Depth,
) -> list[Compiled]:
    """One result for each compilation. Those in `objects` also write their code there."""
    results = {it: found for it in built if (found := recall(it, depth=depth))}
    if left := [each for each in compilations if each not in results]:
        start = time.time_ns()
        for each, (compiled, read) in _described(left, objects, depth=depth).items():
            results[each] = compiled
            if each in built:
                remember(each, compiled, read, depth=depth, since_ns=start)
    return [results[each] for each in compilations]


def _described(
    compilations: Sequence[Compilation], objects: Mapping[Compilation, Path], *, depth: Depth
) -> dict[Compilation, tuple[Compiled, list[Path]]]:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    preload()
    try:
        with local_workers(len(compilations), interruptible=False) as pool:
            # The workers are forked here, before the progress bar starts its thread.
            futures = {
                each: pool.submit(_work, each, objects.get(each), depth=depth)
                for each in sorted(compilations, key=_size, reverse=True)
            }
            with progress:
                done = as_completed(futures.values())
                list(progress.track(done, len(futures), description="Analysing"))
            return {each: future.result() for each, future in futures.items()}
    except BrokenProcessPool as error:
        raise IrgraphError("an analysis process was killed, perhaps for lack of memory") from error


def _size(compilation: Compilation) -> int:
    return compilation.source.stat().st_size if compilation.source.exists() else 0


def _work(
    compilation: Compilation, output: Path | None, *, depth: Depth
) -> tuple[Compiled, list[Path]]:
    """Ctrl-C stops a busy worker's compile and cleans up. An idle one would print a traceback."""
    if _interrupted.is_set():
        raise KeyboardInterrupt
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return describe(compilation, output, depth=depth)
    except KeyboardInterrupt:
        _interrupted.set()
        raise
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
