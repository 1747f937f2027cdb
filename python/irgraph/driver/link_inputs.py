"""Every file that the linker might read for a command."""

import mmap
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache

from irgraph.driver.link_line import LinkLine

MANY = 2
_IN_EVERY_MARKER = b"pcc"  # so one pass rules out a library of the system's
# A relocatable ELF file, an archive or bitcode. Build tools give them all kinds of names.
_OBJECT_START = rb"(?s)\x7fELF.{12}\x01\x00|!<arch>\n|BC\xc0\xde"
_SCRIPT_COMMAND = rb"\b(?:(?:INPUT|GROUP|STARTUP)\s*\(|SECTIONS\s*\{|INCLUDE\s)"
_SOURCE = r"\.(?:[chis]|[ch](?:pp|xx|\+\+)|cc|hh|ii|cppm|[CS])$"
_SYSTEM_FOLDERS = (
    *("usr/local/lib", "usr/local/lib64", "usr/local/lib/x86_64-linux-gnu"),
    *("usr/lib", "usr/lib64", "usr/lib/x86_64-linux-gnu", "lib", "lib64", "lib/x86_64-linux-gnu"),
)
_LIBC = r"-lc|(?:.*/|-l:)?libc\.(?:a|so[.\d]*)"


def has_libc(line: LinkLine) -> bool:
    """Whether a C library is linked, and will be set up before the program's code runs."""
    if line.is_static:
        return not line.names_its_libraries and "-nostartfiles" not in line.driver
    words = _with_values(line.driver) + _with_values(line.linker)
    return not line.names_its_libraries or any(re.fullmatch(_LIBC, word) for word in words)


@cache
def count_markers(line: LinkLine, markers: tuple[bytes, ...]) -> dict[bytes, int]:
    """How often the objects that the link may use have each of these, up to `MANY`.

    Any word may name a file or a folder to search, in the command or in a linker script. A wrong
    yes only adds an archive that nothing is taken from, so the linkers' grammars are not needed.
    """
    listed = os.environ.get("LIBRARY_PATH", "").split(os.pathsep)
    folders = dict.fromkeys([".", *listed, *(f"/{folder}" for folder in _SYSTEM_FOLDERS)])
    waiting = [_with_values(line.driver) + _with_values(line.linker)]
    seen: set[str] = set()
    counts = dict.fromkeys(markers, 0)
    while waiting:
        words = waiting.pop()
        folders |= dict.fromkeys(_folders(words))
        for path in _files(words, list(folders)):
            if path not in seen and (named := _inspect(path, counts)):
                waiting.append([os.path.dirname(path) or ".", *named])
            seen.add(path)
    return counts


def holds(path: str, marker: bytes) -> bool:
    """Whether an object or an archive, thin or not, has these bytes."""
    counts = {marker: 0}
    return any(holds(it, marker) for it in _inspect(path, counts)) or bool(counts[marker])


def _with_values(words: Sequence[str]) -> list[str]:
    """The words, with each way to name a library as `-lNAME`, and joined values on their own."""
    found = []
    for before, word in zip(["", *words], words, strict=False):
        if before in ("-l", "--library") or word.startswith("--library="):
            found.append(f"-l{word.removeprefix('--library=')}")
        elif word.startswith(("-L", "-B", "-T")):
            found.append(word[2:])
        else:
            found.append(word.partition("=")[2] if re.match(r"-[-\w]+=", word) else word)
    return found


def _folders(words: Sequence[str]) -> Iterator[str]:
    """A folder may also be a sysroot, to which a leading `=` refers."""
    roots = [word for word in filter(os.path.isdir, words) if not word.startswith("-")]
    below = [re.sub(r"^(=|\$SYSROOT)", "", word) for word in words if word.startswith(("=", "$"))]
    yield from roots
    inner = (f"{root}/{folder}" for root in ["", *roots] for folder in (*_SYSTEM_FOLDERS, *below))
    yield from filter(os.path.isdir, inner)


def _files(words: Sequence[str], folders: Sequence[str]) -> Iterator[str]:
    for word in words:
        if word.startswith("-l"):
            names = [word[3:]] if word[2:3] == ":" else [f"lib{word[2:]}.{e}" for e in ("a", "so")]
            paths = [f"{folder}/{name}" for folder in folders for name in names]
        elif word.startswith("-") or re.search(_SOURCE, word):
            continue
        elif os.access(word, os.F_OK):
            paths = [word]
        else:
            paths = [f"{folder}/{word.lstrip('=')}" for folder in folders]
        yield from filter(os.path.isfile, paths)  # opening a pipe would disturb its writer


def _inspect(path: str, counts: dict[bytes, int]) -> list[str]:
    """Add an object's markers to `counts`, or return the words of a file that names other files."""
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            if data[:8] == b"!<thin>\n":
                return _thin_members(path)
            if re.match(_OBJECT_START, data[:18]):
                _count(data, counts)
                return []
            is_text = b"\0" not in data[:18]
            if not (is_text and (path.endswith(".cfg") or re.search(_SCRIPT_COMMAND, data))):
                return []
            text = os.fsdecode(re.sub(rb"(?s)/\*.*?\*/", b" ", data[:]))
    except (OSError, ValueError):  # unreadable or empty: the linker's business
        return []
    return _with_values(["".join(word) for word in re.findall(r'"([^"]*)"|([^\s(),;"{}]+)', text)])


def _count(data: mmap.mmap, counts: dict[bytes, int]) -> None:
    if (first := data.find(_IN_EVERY_MARKER)) < 0:
        return
    for marker in counts:
        at = max(first - len(marker), -1)
        while counts[marker] < MANY and (at := data.find(marker, at + 1)) >= 0:
            counts[marker] += 1


def _thin_members(archive: str) -> list[str]:
    import subprocess

    from irgraph.support.toolchain import llvm_tool

    listing = subprocess.run([llvm_tool("llvm-ar"), "t", archive], capture_output=True, check=False)
    return [os.fsdecode(line) for line in listing.stdout.splitlines()]
