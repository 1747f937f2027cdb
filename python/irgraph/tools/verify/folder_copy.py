"""A copy of the working folder, in which a program may read and write without harm."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

MOST_BYTES, MOST_FILES = 128 << 20, 5000
_VERSION_CONTROL = frozenset({".git", ".hg", ".svn"})


@dataclass(frozen=True, slots=True)
class FolderCopy:
    """`paths` are the files and folders to copy. Unless `is_whole`, they are only the named ones.

    Below the `root` of each method they keep their absolute names, so that `../input` works too.
    """

    paths: Sequence[Path]
    is_whole: bool

    def make(self, root: Path) -> Path:
        """Replace any earlier copy, and return what stands for the working folder."""
        shutil.rmtree(root, ignore_errors=True)
        for path in (Path.cwd(), *self.paths):
            copy = _below(root, path)
            (copy if path.is_dir() else copy.parent).mkdir(parents=True, exist_ok=True)
            if path.is_file():
                shutil.copy2(path, copy)  # follows links, through which a write would escape
        return _below(root, Path.cwd())

    def written(self, root: Path) -> dict[str, bytes]:
        """A digest of each file that is new or changed, by its name from the working folder."""
        found = {}
        for copy in filter(Path.is_file, root.rglob("*")):
            original = Path("/", copy.relative_to(root))
            if not original.is_file() or _version(copy) != _version(original):
                with copy.open("rb") as file:
                    found[os.path.relpath(original)] = hashlib.file_digest(file, "sha256").digest()
        return found


def plan_copy(arguments: Sequence[str]) -> FolderCopy:
    """The working folder if it is small, and in any case what the program's `arguments` name."""
    words = {part for word in arguments for part in (word, word.partition("=")[2])}
    named = [Path(os.path.normpath(Path.cwd() / word)) for word in words if word[:1] not in "/"]
    inputs = [path for path in named if _is_readable_file(path)]
    # An argument may name an output, whose folder must then exist.
    inputs += [it.parent for it in named if os.access(it.parent, os.X_OK) and it.parent.is_dir()]
    inputs += [each for path in named for each in _small_tree(path) or ()]
    whole = _small_tree(Path.cwd())
    return FolderCopy(list(dict.fromkeys([*inputs, *(whole or ())])), whole is not None)


def _small_tree(top: Path) -> list[Path] | None:
    found, size = [], 0
    for path in _tree(top):
        found.append(path)
        size += path.stat().st_size
        if size > MOST_BYTES or len(found) > MOST_FILES:
            return None
    return found


def _tree(top: Path) -> Iterator[Path]:
    for folder, inner, files in os.walk(top, followlinks=True):
        inner[:] = set(inner) - _VERSION_CONTROL
        yield Path(folder)
        yield from filter(_is_readable_file, (Path(folder, name) for name in files))


def _is_readable_file(path: Path) -> bool:
    return os.access(path, os.R_OK) and path.is_file()


def _below(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
