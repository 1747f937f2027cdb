"""Where `-fml-report` goes, so that the commands of one build do not undo each other's."""

import fcntl
import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

from irgraph.invocation.jobs import Job
from irgraph.invocation.response_files import named_descriptor
from irgraph.report.records import VERSION, LoopRecord
from irgraph.support.errors import IrgraphError
from irgraph.support.files import write_whole

# By the absolute name of a compiled source.
_Loops = dict[str, list[dict[str, Any]]]


def check_report_path(report: Path, jobs: Sequence[Job]) -> None:
    if not report.parent.is_dir():
        raise IrgraphError(
            f"cannot write the report to {report}: there is no folder {report.parent}"
        )
    used = {job.source for job in jobs if job.is_compile} | {job.output or "" for job in jobs}
    if not report.is_char_device() and report.resolve() in {Path(name).resolve() for name in used}:
        raise IrgraphError(f"the report would overwrite {report}, which this command uses")
    if report.is_file() and not _is_stream(report):
        _stored(report)


def save_report(path: Path, found: Sequence[tuple[Job, Sequence[LoopRecord]]]) -> None:
    """A folder gets a file for each source. A file gathers the sources of all commands."""
    loops = {str(Path(job.source).absolute()): list(map(asdict, some)) for job, some in found}
    try:
        if path.is_dir():
            for source, some in loops.items():
                digest = hashlib.sha256(os.fsencode(source)).hexdigest()[:8]
                write_whole(path / f"{Path(source).name}-{digest}.json", _text({source: some}))
        elif _is_stream(path):
            with path.open("ab") as stream:
                stream.write(_text(loops))
        else:
            with _locked(path.resolve().parent):
                kept = {name: some for name, some in _stored(path).items() if Path(name).exists()}
                joined = kept | loops
                # The commands of a parallel build end in any order.
                whole = dict(sorted(joined.items())) if kept.keys() - loops.keys() else loops
                write_whole(path.resolve(), _text(whole))
    except OSError as error:
        raise IrgraphError(f"cannot write the report to {path}: {error.strerror}") from error


def _text(loops: _Loops) -> bytes:
    report = {
        "version": VERSION,
        "sources": {source: len(some) for source, some in loops.items()},
        "loops": [loop for some in loops.values() for loop in some],
    }
    return f"{json.dumps(report, indent=1)}\n".encode()


def _is_stream(path: Path) -> bool:
    """Behind /dev/stdout may be a regular file, such as the log of the whole build."""
    is_open_file = str(path) in ("/dev/stdout", "/dev/stderr") or named_descriptor(str(path))
    return bool(is_open_file) or (path.exists() and not path.is_file())


def _stored(path: Path) -> _Loops:
    """What a report file holds. Raise IrgraphError if it is another kind of file."""
    try:
        if not path.exists() or not (text := path.read_bytes()):
            return {}
        report = json.loads(text)
        loops = iter(report["loops"])
        found = {source: list(islice(loops, count)) for source, count in report["sources"].items()}
        if report["version"] == VERSION:
            return found
        cause = "it is a report of another version of pcc"
    except OSError as error:
        cause = error.strerror or str(error)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        cause = "it exists and is not a report"
    raise IrgraphError(f"cannot write the report to {path}: {cause}")


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The folder is locked, since the file is replaced and a lock file would stay behind."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
