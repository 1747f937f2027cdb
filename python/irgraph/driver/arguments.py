"""The little that must be known of a command line before clang sees it."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

_PIECE = r"""\\.|"(?:\\.|[^"])*"?|'(?:\\.|[^'])*'?"""

_DESCRIPTOR = r"(?:/dev/stdin|/dev/fd/\d+|/proc/self/fd/\d+)"


def is_ours(argument: str) -> bool:
    return argument.startswith(("-fml-", "-fno-ml-"))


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
        path = folder / argument[1:]
        is_read = (
            streams if _is_response_stream(argument) else argument[:1] == "@" and path.is_file()
        )
        if is_read and argument not in reading:
            try:
                inner = _split(os.fsdecode(path.read_bytes()))
            except OSError:
                inner = [argument]
            words += expand_response_files(
                inner, (*reading, argument), streams=streams, folder=folder
            )
        else:
            words.append(argument)
    return words


def _split(text: str) -> list[str]:
    """As clang does. Unlike in a shell, a backslash escapes anything, also inside quotes."""

    def unquoted(piece: re.Match[str]) -> str:
        quote = "" if piece[0][0] == "\\" else piece[0][0]
        return re.sub(rf"(?s)\\(.)|{quote or '^$'}", r"\1", piece[0])

    words = re.findall(rf"(?s)(?:{_PIECE}|[^ \t\r\n])+", text.removeprefix("\ufeff"))
    return list(filter(None, (re.sub(f"(?s){_PIECE}", unquoted, word) for word in words)))


def reveal_our_flags(arguments: Iterable[str]) -> list[str]:
    """Expand only streams and the files that hold a `-fml-*` flag: the others may be very long."""
    revealed = []
    for argument in arguments:
        words = expand_response_files([argument])
        if any(map(_is_response_stream, words)):
            revealed += expand_response_files([argument], streams=True)
        else:
            revealed += words if any(map(is_ours, words)) else [argument]
    return revealed


def extended(command: Sequence[str], more: Iterable[str]) -> list[str]:
    """Append options to a clang command. After `--` they would be taken for files."""
    if "--" not in command:
        return [*command, *more]
    end = command.index("--")
    files = [f"./{name}" if name.startswith("-") else name for name in command[end + 1 :]]
    return [*command[:end], *files, *more]
