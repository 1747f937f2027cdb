"""What a clang command asks of the linker, and every file that the linker might read for it."""

import mmap
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from irgraph.invocation.arguments import expand_response_files

# A relocatable ELF file, an archive or bitcode. Build tools give them all kinds of names.
_OBJECT_START = rb"(?s)\x7fELF.{12}\x01\x00|!<arch>\n|BC\xc0\xde"
_SCRIPT_COMMAND = rb"\b(?:(?:INPUT|GROUP|STARTUP)\s*\(|SECTIONS\s*\{|INCLUDE\s)"
_SOURCE = r"\.(?:[chis]|[ch](?:pp|xx|\+\+)|cc|hh|ii|cppm|[CS])$"
_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".C")
_SYSTEM_FOLDERS = (
    *("usr/local/lib", "usr/local/lib64", "usr/local/lib/x86_64-linux-gnu"),
    *("usr/lib", "usr/lib64", "usr/lib/x86_64-linux-gnu", "lib", "lib64", "lib/x86_64-linux-gnu"),
)
_NO_LINK = frozenset({"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"})
_PARTIAL = frozenset({"-r", "-i", "-Ur", "--relocatable", "-relocatable"})
_STATIC = frozenset({"-static", "--static", "-static-pie"})
_NO_LIBRARIES = frozenset({"-nostdlib", "--no-standard-libraries", "-nodefaultlibs", "-nolibc"})
_LIBC = r"-lc|(?:.*/|-l:)?libc\.(?:a|so[.\d]*)"


class LinkLine(NamedTuple):
    """The words for clang's driver, and those that it passes to the linker unread."""

    driver: list[str]
    linker: list[str]

    @property
    def is_final(self) -> bool:
        """Whether it makes a program or a shared library."""
        return _NO_LINK.isdisjoint(self.driver) and _PARTIAL.isdisjoint(self.driver + self.linker)

    @property
    def is_static(self) -> bool:
        return not _STATIC.isdisjoint(self.driver + self.linker)

    @property
    def names_its_libraries(self) -> bool:
        return not _NO_LIBRARIES.isdisjoint(self.driver)

    @property
    def has_libc(self) -> bool:
        """Whether a C library is linked, and will be set up before the program's code runs."""
        if self.is_static:
            return not self.names_its_libraries and "-nostartfiles" not in self.driver
        words = _with_values(self.driver) + _with_values(self.linker)
        return not self.names_its_libraries or any(re.fullmatch(_LIBC, word) for word in words)

    @property
    def is_ordinary_build(self) -> bool:
        """Whether it compiles and links a source, with no option that one more archive shows in."""
        unusual = self.linker or any(word.startswith(("-T", "-t", "-z")) for word in self.driver)
        sources = (word.endswith(_COMPILED) and word[0] != "-" for word in self.driver)
        return self.is_final and not unusual and not self.names_its_libraries and any(sources)

    @property
    def needs_every_symbol(self) -> bool:
        strict = {"--no-undefined", "-no-undefined", "defs", "-zdefs"}
        return "-shared" not in self.driver or not strict.isdisjoint(self.driver + self.linker)


def read_link_line(expanded: Sequence[str]) -> LinkLine:
    driver: list[str] = []
    linker: list[str] = []
    words = iter(expanded)
    for word in words:
        if word in ("-Xlinker", "--for-linker"):
            linker.append(next(words, ""))
        elif word.startswith("--for-linker="):
            linker.append(word.partition("=")[2])
        elif word.startswith("-Wl,"):
            linker += word.split(",")[1:]
        elif word in ("-o", "-mllvm", "-Xclang", "-Xassembler", "-Xpreprocessor"):
            next(words, "")
        else:
            driver.append(word)
    return LinkLine(driver, expand_response_files(linker))


def mentions(line: LinkLine, prefix: bytes) -> bool:
    """Whether an object that the link may use has a symbol with this prefix.

    Any word may name a file or a folder to search, in the command or in a linker script. A wrong
    yes only adds an archive that nothing is taken from, so the linkers' grammars are not needed.
    """
    listed = os.environ.get("LIBRARY_PATH", "").split(os.pathsep)
    folders = dict.fromkeys([".", *listed, *(f"/{folder}" for folder in _SYSTEM_FOLDERS)])
    waiting = [_with_values(line.driver) + _with_values(line.linker)]
    seen: set[str] = set()
    while waiting:
        words = waiting.pop()
        folders |= dict.fromkeys(_folders(words))
        for path in _files(words, list(folders)):
            if path in seen:
                continue
            seen.add(path)
            found = _inspect(Path(path), prefix)
            if found is True:
                return True
            if found:
                waiting.append([str(Path(path).parent), *found])
    return False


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


def _inspect(path: Path, prefix: bytes) -> bool | list[str]:
    """Whether an object has the prefix, or the words of a file that names other files."""
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            if data[:8] == b"!<thin>\n":
                return _thin_members(path)
            if re.match(_OBJECT_START, data[:18]):
                return data.find(prefix) >= 0
            if b"\0" in data[:18] or not (
                path.suffix == ".cfg" or re.search(_SCRIPT_COMMAND, data)
            ):
                return False
            text = os.fsdecode(re.sub(rb"(?s)/\*.*?\*/", b" ", data[:]))
    except (OSError, ValueError):  # unreadable or empty: the linker's business
        return False
    return _with_values(["".join(word) for word in re.findall(r'"([^"]*)"|([^\s(),;"{}]+)', text)])


def _thin_members(archive: Path) -> list[str]:
    import subprocess

    from irgraph.support.toolchain import llvm_tool

    listing = subprocess.run([llvm_tool("llvm-ar"), "t", archive], capture_output=True, check=False)
    return [os.fsdecode(line) for line in listing.stdout.splitlines()]
