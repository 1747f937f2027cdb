"""Where `-fml-report` goes, so that the commands of one build do not undo each other's."""

import fcntl
import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from irgraph.invocation.jobs import Job
from irgraph.invocation.response_files import named_descriptor
from irgraph.report.linked import Link, assigned
from irgraph.report.records import VERSION, LoopRecord, read_loops
from irgraph.support.errors import IrgraphError
from irgraph.support.files import write_whole

# By the absolute name of a compiled source.
_Loops = dict[str, list[dict[str, Any]]]
_FOLDER_ENTRY = "*-" + "[0-9a-f]" * 8 + ".json"


class _Report(NamedTuple):
    """`links` has, by their outputs, the loops of the sources that each has changed or added.

    Keeping them apart lets a later link start again from what was `compiled`.
    """

    compiled: _Loops
    links: dict[str, _Loops]

    def standing(self) -> _Loops:
        """Of the links that share a source, the one that gave it most threads speaks for it."""
        versions = sorted(
            (sum(loop["decision"] == "parallel" for loop in some), output, source)
            for output, loops in self.links.items()
            for source, some in loops.items()
        )
        return self.compiled | {source: self.links[out][source] for _, out, source in versions}

    def updated(self, loops: _Loops, link: Link | None) -> "_Report":
        kept = {name: some for name, some in self.compiled.items() if Path(name).exists()}
        # The commands of a parallel build end in any order.
        compiled = dict(sorted((kept | loops).items())) if kept.keys() - loops.keys() else loops
        gone = loops.keys() | (self.compiled.keys() - kept.keys())
        links = {
            output: {name: some for name, some in changed.items() if name not in gone}
            for output, changed in self.links.items()
            if Path(output).exists()
        }
        if link:
            links[str(Path(link.output).absolute())] = _changed_by(link, compiled)
        return _Report(
            compiled, {output: links[output] for output in sorted(links) if links[output]}
        )

    def part(self, source: str) -> "_Report":
        compiled = {source: self.compiled[source]} if source in self.compiled else {}
        links = {out: {source: it[source]} for out, it in self.links.items() if source in it}
        return _Report(compiled, links)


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


def save_report(
    path: Path, found: Sequence[tuple[Job, Sequence[LoopRecord]]], link: Link | None = None
) -> None:
    """A folder gets a file for each source. A file gathers the sources of all commands."""
    loops = {str(Path(job.source).absolute()): list(map(asdict, some)) for job, some in found}
    try:
        if path.is_dir():
            _save_in_folder(path, loops, link)
        elif _is_stream(path):
            with path.open("ab") as stream:
                stream.write(_text(_Report(_Report({}, {}).updated(loops, link).standing(), {})))
        else:
            with _locked(path.resolve().parent):
                write_whole(path.resolve(), _text(_stored(path).updated(loops, link)))
    except OSError as error:
        raise IrgraphError(f"cannot write the report to {path}: {error.strerror}") from error


def _save_in_folder(folder: Path, loops: _Loops, link: Link | None) -> None:
    with _locked(folder):
        old = _Report({}, {})
        for path in sorted(folder.glob(_FOLDER_ENTRY)) if link else ():
            with suppress(IrgraphError):  # some other file
                part = _stored(path)
                old.compiled.update(part.compiled)
                for output, changed in part.links.items():
                    old.links.setdefault(output, {}).update(changed)
        new = old.updated(loops, link)
        for source in new.standing() | old.standing():
            digest = hashlib.sha256(os.fsencode(source)).hexdigest()[:8]
            path, part = folder / f"{Path(source).name}-{digest}.json", new.part(source)
            if not any(part):
                path.unlink(missing_ok=True)
            elif part != old.part(source):
                write_whole(path, _text(part))


def _changed_by(link: Link, compiled: _Loops) -> _Loops:
    names = {file.source for file in link.files}
    known = {it: read_loops(some) for it, some in compiled.items() if Path(it).name in names}
    return {
        source: list(map(asdict, records))
        for source, records in assigned(link.files, known).items()
        if tuple(records) != known.get(source)
    }


def _text(report: _Report) -> bytes:
    loops = report.standing()
    whole: dict[str, object] = {
        "version": VERSION,
        "sources": {source: len(some) for source, some in loops.items()},
        "loops": [loop for some in loops.values() for loop in some],
    }
    if report.links:
        changed = {source for each in report.links.values() for source in each}
        before = {source: report.compiled.get(source) for source in sorted(changed)}
        whole["links"] = {"before": before, "after": report.links}
    return f"{json.dumps(whole, indent=1)}\n".encode()


def _is_stream(path: Path) -> bool:
    """Behind /dev/stdout may be a regular file, such as the log of the whole build."""
    is_open_file = str(path) in ("/dev/stdout", "/dev/stderr") or named_descriptor(str(path))
    return bool(is_open_file) or (path.exists() and not path.is_file())


def _stored(path: Path) -> _Report:
    """What a report file holds. Raise IrgraphError if it is another kind of file."""
    try:
        if not path.exists() or not (text := path.read_bytes()):
            return _Report({}, {})
        report = json.loads(text)
        loops = iter(report["loops"])
        found = {source: list(islice(loops, count)) for source, count in report["sources"].items()}
        if report["version"] == VERSION:
            links = report.get("links", {"before": {}, "after": {}})
            compiled = {
                it: some for it, some in (found | links["before"]).items() if some is not None
            }
            return _Report(compiled, dict(links["after"]))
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
