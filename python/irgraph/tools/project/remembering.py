"""Keeps what was said of a built source, until a file that it read changes."""

import os
import pickle
from collections.abc import Sequence
from functools import cache as once
from pathlib import Path

from irgraph.compiler.tuning import tuning_file
from irgraph.driver.ccache import fingerprint
from irgraph.invocation.options import parse_options
from irgraph.report.project import Compiled
from irgraph.support import cache
from irgraph.tools.project.compilation import Compilation
from irgraph.tools.project.describing import Depth

_Version = tuple[int, int, int] | None


def recall(compilation: Compilation, *, depth: Depth) -> Compiled | None:
    """A deeper result serves too."""
    for each in list(Depth)[depth:]:
        if entry := cache.load(_key(compilation, each)):
            versions, compiled = pickle.loads(entry)
            if all(_version(path) == version for path, version in versions.items()):
                return compiled if isinstance(compiled, Compiled) else None
    return None


def remember(
    compilation: Compilation,
    compiled: Compiled,
    read: Sequence[Path],
    *,
    depth: Depth,
    since_ns: int,
) -> None:
    """`since_ns` is when the analysis began. A note may have a passing cause, such as a limit."""
    options = parse_options(compilation.pcc_flags)
    if not read or compiled.notes or options.profile_use:
        return
    versions = {os.fspath(path): _version(os.fspath(path)) for path in read}
    if not all(version and version[0] < since_ns for version in versions.values()):
        return
    others = (tuning_file(str(compilation.source)), options.machine, options.weights)
    versions |= {os.fspath(path): _version(os.fspath(path)) for path in others if path}
    cache.store(_key(compilation, depth), pickle.dumps((versions, compiled)))


def _key(compilation: Compilation, depth: Depth) -> bytes:
    paths = [os.environ.get(name) for name in ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")]
    return cache.key_of(b"described", _installed(), ascii((compilation, depth, paths)).encode())


@once
def _installed() -> bytes:
    return fingerprint(parse_options([])).encode()


def _version(path: str) -> _Version:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size, status.st_ino
