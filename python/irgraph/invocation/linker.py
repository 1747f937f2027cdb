"""The objects and archives that a linker's command names, in its order."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from irgraph.invocation.jobs import Job

# With these, a name may mean another thing to one file than to the next, an input is no object, or
# a script may pick inputs by their paths.
_REBINDING = re.compile(
    r"--?(defsym|just-symbols|allow-multiple-definition|format|start-lib|script)(=|$)"
    r"|-b$|-T|(-z)?muldefs$"
)
# The next word is no input, even if it names an object.
_WITH_FILE = frozenset({"-o", "-R", "-Map", "--dependency-file", "-plugin", "-dynamic-linker"})
_STATIC = frozenset({"-static", "-Bstatic", "-dn", "-non_shared"})
_DYNAMIC = frozenset({"-Bdynamic", "-dy", "-call_shared"})
_OBJECT = re.compile(rb"(?s)\x7fELF.{12}\x01\x00|!<arch>\n|!<thin>\n|BC\xc0\xde")


class LinkerInput(NamedTuple):
    """The words from `start` up to `end` name the file at `path`."""

    path: str
    start: int
    end: int
    is_whole: bool


class LinkerCommand(NamedTuple):
    """If it `is_open`, files that are not among its `inputs` may define what they use.

    Only if it `is_plain` may other files stand in for them. A use of a `wrapped` symbol reaches
    another.
    """

    inputs: list[LinkerInput]
    is_plain: bool
    is_open: bool
    wrapped: list[str]


def read_linker_command(words: Sequence[str]) -> LinkerCommand:
    folders = [
        word[2:] or after
        for word, after in zip(words, [*words[1:], ""], strict=True)
        if word.startswith("-L")
    ]
    inputs: list[LinkerInput] = []
    is_open, is_static, is_whole = False, False, False
    states: list[tuple[bool, bool]] = []
    for at, word in enumerate(words[1:], 1):
        option = word.removeprefix("-") if word.startswith("--") else word
        path: str | None = None
        if words[at - 1] in _WITH_FILE or words[at - 1] == "-l":
            continue
        if option in _STATIC | _DYNAMIC:
            is_static = option in _STATIC
        elif option in ("-whole-archive", "-no-whole-archive"):
            is_whole = option == "-whole-archive"
        elif option == "-push-state":
            states.append((is_static, is_whole))
        elif option == "-pop-state" and states:
            is_static, is_whole = states.pop()
        elif option.startswith(("-shared", "-Bshareable", "-library")):
            is_open = True
        elif word.startswith("-l"):
            path = _library(word[2:] or "".join(words[at + 1 : at + 2]), folders, is_static)
            is_open |= not path
        elif not word.startswith("-") and Path(word).is_file():
            path = word
        if path:
            with Path(path).open("rb") as file:
                start = file.read(18)
            if _OBJECT.match(start):
                inputs.append(LinkerInput(path, at, at + 1 + (word == "-l"), is_whole))
            else:  # the system's libraries are often scripts, but define nothing of the program's
                is_open |= not start.startswith(b"\x7fELF") and not word.startswith("-l")
    wrapped = [
        found[1] or after
        for word, after in zip(words, [*words[1:], ""], strict=True)
        if (found := re.fullmatch(r"(?s)--?wrap(?:=(.*))?", word))
    ]
    return LinkerCommand(inputs, not any(map(_REBINDING.match, words)), is_open, wrapped)


def with_map_file(words: Sequence[str], new: Path) -> tuple[tuple[str, ...], Path | None]:
    """The command with its link map sent to `new`, and the file that it would have written."""
    changed, named = list(words), None
    for at, word in enumerate(words):
        if found := re.fullmatch(r"(?s)--?Map(?:=(.*))?", word):
            place = at + (found[1] is None)
            named = found[1] or "".join(words[at + 1 : at + 2])
            changed[place] = str(new) if place > at else f"-Map={new}"
    if not named:
        return tuple(words), None
    output = Job(tuple(words)).output or "a.out"
    if Path(named).is_dir():
        named = f"{named}/{Path(output).name}.map"
    elif "%" in named and not Path(named).exists():  # as bfd reads it
        named = named.replace("%", output, 1) + ".map" * named.endswith("%")
    return tuple(changed), Path(named)


def _library(name: str, folders: Sequence[str], is_static: bool) -> str | None:
    kinds = ["a"] if is_static else ["so", "a"]
    names = [name[1:]] if name.startswith(":") else [f"lib{name}.{kind}" for kind in kinds]
    paths = (Path(folder, it) for folder in folders for it in names)
    return next((str(path) for path in paths if path.is_file()), None)
