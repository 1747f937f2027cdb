"""Reads the `@file` arguments of a command as clang does."""

import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from irgraph.invocation.arguments import is_ours
from irgraph.support.process import nameless_file

_PIECE = r"""\\.|"(?:\\.|[^"])*"?|'(?:\\.|[^'])*'?"""

_DESCRIPTOR = r"(?:/dev/stdin|/dev/fd/\d+|/proc/self/fd/\d+)"
_LONGEST_EXPANSION = 100_000  # characters; Linux allows at least 128 KiB for a command


def named_descriptor(word: str) -> str | None:
    """The open file that an argument names, which a later command would not find the same."""
    match = re.search(f"{_DESCRIPTOR}$", word) if word.startswith(("/", "-", "@")) else None
    return match[0] if match else None


def _is_response_stream(word: str) -> bool:
    return word.startswith("@") and (bool(named_descriptor(word)) or Path(word[1:]).is_fifo())


def expand_response_files(
    arguments: Iterable[str],
    reading: tuple[str, ...] = (),
    *,
    streams: bool = False,
    folder: Path = Path(),
) -> list[str]:
    """Replace each `@file` by its words. One that cannot be read is left for clang to report.

    A stream can be read only once, so it is left too unless `streams` is set.
    """
    words = []
    for argument in arguments:
        is_read = argument[:1] == "@" and (
            streams if _is_response_stream(argument) else (folder / argument[1:]).is_file()
        )
        if is_read and argument not in reading:
            try:
                inner = _split(os.fsdecode((folder / argument[1:]).read_bytes()))
            except OSError:
                inner = (argument,)
            words += expand_response_files(
                inner, (*reading, argument), streams=streams, folder=folder
            )
        else:
            words.append(argument)
    return words


@cache
def _split(text: str) -> tuple[str, ...]:
    """As clang does. Unlike in a shell, a backslash escapes anything, also inside quotes."""

    def unquoted(piece: re.Match[str]) -> str:
        quote = "" if piece[0][0] == "\\" else piece[0][0]
        return re.sub(rf"(?s)\\(.)|{quote or '^$'}", r"\1", piece[0])

    words = re.findall(rf"(?s)(?:{_PIECE}|[^ \t\r\n])+", text.removeprefix("\ufeff"))
    return tuple(filter(None, (re.sub(f"(?s){_PIECE}", unquoted, word) for word in words)))


def read_arguments(arguments: Iterable[str]) -> tuple[list[str], list[str]]:
    """The arguments with every `-fml-*` flag in sight, and all of their words.

    The first expands only streams and the files that hold such a flag: the others may be very long.
    """
    revealed, expanded = [], []
    for argument in arguments:
        words = expand_response_files([argument])
        is_stream = any(map(_is_response_stream, words))
        words = expand_response_files(words, streams=True) if is_stream else words
        revealed += _fitting(words) if is_stream or any(map(is_ours, words)) else [argument]
        expanded += words
    return revealed, expanded


def _fitting(words: list[str]) -> list[str]:
    """If they might be too long for a command line, clang's go back into a response file."""
    if sum(map(len, words)) < _LONGEST_EXPANSION:
        return words
    quoted = (re.sub(r"""(?s)([\s\\'"])""", r"\\\1", word) for word in words if not is_ours(word))
    descriptor = nameless_file()
    os.set_inheritable(descriptor, True)  # it lasts as long as we, or what we become
    with open(descriptor, "wb", closefd=False) as file:
        file.write(os.fsencode("\n".join(quoted)))
    return [*filter(is_ours, words), f"@/proc/{os.getpid()}/fd/{descriptor}"]
