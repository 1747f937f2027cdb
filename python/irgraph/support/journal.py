"""The journal: the last command that made each output, so that tools can find a build's files.

Objects stay free of folders and options, so the commands are kept in the user's cache. Its folder
`builds` mirrors the working folders. Every compile loads this, so it needs no slow module.
"""

from __future__ import annotations

import os
import time

from irgraph.support.cache_folder import cache_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

UNLISTED_VARIABLE = "PCC_UNLISTED"  # set for the builds that our own tools make
_FORMAT, _SUFFIX = "pcc journal 1", ".command"
_LONGEST_NAME = 200  # bytes
_DAY_S = 86400
_LIFETIME_S = 90 * _DAY_S


def write(name: str, fields: Sequence[str], *, prunes: bool) -> None:
    """Replace the working folder's entry of this name. A build never fails for its journal."""
    try:
        if UNLISTED_VARIABLE in os.environ or not (root := _root()):
            return
        folder = f"{root}{os.getcwd()}"
        short = os.fsencode(os.path.normpath(name).replace("/", "%"))[-_LONGEST_NAME:]
        path = f"{folder}/{os.fsdecode(short)}{_SUFFIX}"
        os.makedirs(root, 0o700, exist_ok=True)
        if os.stat(root).st_mode & 0o077:  # a command may hold secrets, as in -D options
            os.chmod(root, 0o700)
        os.makedirs(folder, exist_ok=True)
        with open(draft := f"{path}.{os.getpid()}", "wb", opener=_open_privately) as file:
            file.write(os.fsencode("\0".join([_FORMAT, *fields, _FORMAT])))
        os.replace(draft, path)
        if prunes:
            _prune(root)
    except OSError:
        pass


def read(folder: str) -> Iterator[tuple[str, int, list[str]]]:
    """The working folder, time in ns and fields of each entry in, below or above `folder`."""
    try:
        root = _root()
    except OSError:
        return
    if not root:
        return
    listings = [(at.removeprefix(root), names) for at, _, names in os.walk(f"{root}{folder}")]
    while folder != "/":
        folder = os.path.dirname(folder)
        listings.append((folder, next(os.walk(f"{root}{folder}"), ("", [], []))[2]))
    for working, names in listings:
        for name in (name for name in names if name.endswith(_SUFFIX)):
            try:
                with open(f"{root}{working}/{name}", "rb") as file:
                    words = os.fsdecode(file.read()).split("\0")
                    written = os.fstat(file.fileno()).st_mtime_ns
            except OSError:
                continue
            if words[0] == words[-1] == _FORMAT:
                yield working, written, words[1:-1]


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _root() -> str | None:
    folder = cache_folder()
    return folder and f"{folder}/builds"


def _prune(root: str) -> None:
    """Once a day, drop the entries that are old, and those of folders that are gone."""
    stamp, now = f"{root}.pruned", time.time()
    if os.path.exists(stamp) and now - os.path.getmtime(stamp) < _DAY_S:
        return
    with open(stamp, "wb"):
        pass
    for at, _, names in os.walk(root, topdown=False):
        is_gone = not os.path.isdir(f"{at.removeprefix(root)}/")
        for path in (f"{at}/{name}" for name in names):
            if is_gone or now - os.path.getmtime(path) > _LIFETIME_S:
                os.unlink(path)
        if is_gone:
            os.rmdir(at)
