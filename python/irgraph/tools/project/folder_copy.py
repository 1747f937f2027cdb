"""A copy of the working folder, in which a build or a program may read and write without harm."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

MOST_BYTES, MOST_FILES = 128 << 20, 5000
_LONGEST_TEXT = 16 << 20  # bytes
_VERSION_CONTROL = frozenset({".git", ".hg", ".svn"})


@dataclass(frozen=True, slots=True)
class FolderCopy:
    """`origins` has, by the absolute name of each file and folder, what to copy there.

    Below the `root` of each method they keep those names, so that `../input` works too. Unless
    `is_whole`, only the named ones are copied. Text that names one of the `moved` folders is made
    to name its copy, as the files of a configured build must.
    """

    origins: Mapping[Path, Path]
    is_whole: bool
    moved: Sequence[Path] = ()

    def make(self, root: Path) -> Path:
        """Undo what has happened to any earlier copy, and return what stands for this folder."""
        for copy in list(_everything(root)):
            if not self._is_intact(copy, root) and (copy.is_symlink() or not copy.is_dir()):
                copy.unlink()
        folders = {Path.cwd(), *(it for it, origin in self.origins.items() if origin.is_dir())}
        folders |= {parent for path in (*folders, *self.origins) for parent in path.parents}
        for copy in list(_everything(root)):
            if copy.is_dir() and _above(root, copy) not in folders:
                shutil.rmtree(copy, ignore_errors=True)
        for folder in folders:
            below(root, folder).mkdir(parents=True, exist_ok=True)
        for path, origin in self.origins.items():
            if path not in folders and origin.is_file() and not below(root, path).exists():
                self._copy(origin, below(root, path), root)
        return below(root, Path.cwd())

    def written(self, root: Path) -> dict[str, bytes]:
        """A digest of each file that is new or changed, by its name from the working folder."""
        found = {}
        for copy in filter(Path.is_file, _everything(root)):
            if not self._is_intact(copy, root):
                with copy.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").digest()
                found[os.path.relpath(_above(root, copy))] = digest
        return found

    def relocated(self, text: bytes, root: Path) -> bytes:
        if not any(re.split(rb"[^\w/]", bytes(folder))[0] in text for folder in self.moved):
            return text
        # Make and the shell put a backslash before a special character, and Ninja a dollar.
        spellings = (
            b"".join(
                bytes([byte]) if chr(byte).isalnum() else rb"[\\$]?" + re.escape(bytes([byte]))
                for byte in bytes(folder)[1:]
            )
            for folder in self.moved
        )
        start = rb"(?:(?<![\w/.+})-])|(?<=-[BCILSo]))"
        pattern = start + rb"(?=/(?:%s)(?![\w.+-]))" % b"|".join(spellings)
        return re.sub(pattern, lambda _: bytes(root), text)

    def overlaid(self, files: Mapping[Path, Path]) -> "FolderCopy":
        """With these in place of the files of those names, and of the symbolic links to them."""
        links = {it: files[real] for it in self.origins if (real := it.resolve()) in files}
        return replace(self, origins={**self.origins, **links, **files})

    def _is_intact(self, copy: Path, root: Path) -> bool:
        origin = self.origins.get(_above(root, copy))
        if not (origin and origin.is_file()) or copy.is_symlink():
            return False
        old, new = origin.stat(), copy.stat()
        return old.st_mtime_ns == new.st_mtime_ns and (
            bool(self.moved) or old.st_size == new.st_size
        )

    def _copy(self, origin: Path, copy: Path, root: Path) -> None:
        shutil.copyfile(origin, copy)  # follows links, through which a write would escape
        if self.moved and copy.stat().st_size < _LONGEST_TEXT:
            text = copy.read_bytes()
            if b"\0" not in text:
                copy.write_bytes(self.relocated(text, root))
        shutil.copystat(origin, copy)


def plan_copy(arguments: Sequence[str], scale: int = 1) -> FolderCopy:
    """The working folder if it is small, and in any case what the program's `arguments` name.

    `scale` multiplies what counts as small.
    """
    words = {part for word in arguments for part in (word, word.partition("=")[2])}
    named = [Path(os.path.normpath(Path.cwd() / word)) for word in words if word[:1] not in "/"]
    inputs = [path for path in named if _is_readable_file(path)]
    # An argument may name an output, whose folder must then exist.
    inputs += [it.parent for it in named if os.access(it.parent, os.X_OK) and it.parent.is_dir()]
    inputs += [each for path in named for each in _small_tree(path, 1) or ()]
    whole = _small_tree(Path.cwd(), scale)
    return FolderCopy({path: path for path in [*inputs, *(whole or ())]}, whole is not None)


def copy_of_tree(root: Path) -> FolderCopy:
    """For making, elsewhere, what lies below `root` now."""
    return FolderCopy({_above(root, path): path for path in _tree(root)}, is_whole=True)


def below(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")


def _above(root: Path, copy: Path) -> Path:
    return Path("/", copy.relative_to(root))


def _everything(root: Path) -> Iterable[Path]:
    return (Path(at, name) for at, inner, files in os.walk(root) for name in (*inner, *files))


def _small_tree(top: Path, scale: int) -> list[Path] | None:
    found, size = [], 0
    for path in _tree(top):
        found.append(path)
        size += path.stat().st_size
        if size > MOST_BYTES * scale or len(found) > MOST_FILES * scale:
            return None
    return found


def _tree(top: Path) -> Iterator[Path]:
    for folder, inner, files in os.walk(top, followlinks=True):
        here = Path(folder).resolve()
        # A link to a folder around it would never end.
        inner[:] = (
            name
            for name in set(inner) - _VERSION_CONTROL
            if not here.is_relative_to((here / name).resolve())
        )
        yield Path(folder)
        yield from filter(_is_readable_file, (Path(folder, name) for name in files))


def _is_readable_file(path: Path) -> bool:
    return os.access(path, os.R_OK) and path.is_file()
