"""Suggestions as code actions and as completions."""

import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterator, Sequence

from lsprotocol import types as lsp

from irgraph.tools.editor.buffer import Buffer, as_text
from irgraph.tools.editor.snapshot import Snapshot
from irgraph.tools.suggest.suggestion import Framework, Suggestion, new_lines

_CONTINUATION = re.compile(rb"[ \t]*\\\n[ \t]*")
_LONGEST_TITLE = 70


def actions(
    snapshot: Snapshot, suggestions: Sequence[Suggestion], within: lsp.Range
) -> Iterator[tuple[str, list[lsp.TextEdit]]]:
    """A title and edits for each suggestion in the range, and for the file's MPI calls together."""
    buffer = snapshot.buffer
    for each in _on_lines(buffer, suggestions, within.start.line, within.end.line):
        yield f"Add {_short(each)} ({_standing(snapshot, each)})", _edits(buffer, [each])
    if calls := [each for each in suggestions if each.framework is Framework.MPI]:
        yield f"Add all suggested MPI calls ({len(calls)}, unproved)", _edits(buffer, calls)


def without_line(buffer: Buffer, line: int) -> bytes:
    """A completion is a suggestion for the text without the line that is being typed."""
    return b"".join([*buffer.lines[:line], *buffer.lines[line + 1 :]])


def completions(
    buffer: Buffer, cursor: lsp.Position, rest: Snapshot, suggestions: Sequence[Suggestion]
) -> list[lsp.CompletionItem]:
    """Those that continue the cursor's line, and replace it. `rest` is without that line."""
    line = cursor.line
    whole = buffer.lines[line].rstrip(b"\r\n")
    end = buffer.starts[line] + len(whole)
    typed = buffer.range(end - len(whole.lstrip()), end)
    # The protocol wants the cursor inside the range. Indentation that this takes in is kept.
    indent = as_text(whole[: len(whole) - len(whole.lstrip())])[cursor.character :]
    typed = lsp.Range(min(typed.start, cursor), max(typed.end, cursor))
    return [
        lsp.CompletionItem(
            _short(each),
            kind=lsp.CompletionItemKind.Snippet,
            detail=_standing(rest, each),
            sort_text=f"{number:04}",
            filter_text=indent + _short(each) if indent else None,
            text_edit=lsp.TextEdit(typed, indent + as_text(_joined(each))),
        )
        for number, each in enumerate(_on_lines(rest.buffer, suggestions, line, line))
        if _joined(each).lower().startswith(whole.strip().lower())
    ]


def _on_lines(
    buffer: Buffer, suggestions: Sequence[Suggestion], first: int, last: int
) -> list[Suggestion]:
    """These count from 0. An empty line belongs to the code after it."""
    while first and first <= len(buffer.lines) and not buffer.lines[first - 1].strip():
        first -= 1
    while last < len(buffer.lines) and not buffer.lines[last].strip():
        last += 1
    return [each for each in suggestions if first <= each.line - 1 <= last]


def _edits(buffer: Buffer, suggestions: Sequence[Suggestion]) -> list[lsp.TextEdit]:
    """One for each line, since editors differ on the order of edits at one place."""
    additions: defaultdict[int, bytes] = defaultdict(bytes)
    for each in suggestions:
        start = buffer.starts[each.line - 1] or len(BOM_UTF8) * buffer.text.startswith(BOM_UTF8)
        additions[start] += new_lines(buffer.lines, each)
    return [lsp.TextEdit(buffer.range(at, at), as_text(new)) for at, new in additions.items()]


def _standing(snapshot: Snapshot, suggestion: Suggestion) -> str:
    if suggestion not in snapshot.findings.pragmas:
        return "unproved"
    return "proved" if snapshot.is_current else "proved for an earlier version"


def _joined(suggestion: Suggestion) -> bytes:
    """On one line if it can be: Vim cannot complete to several."""
    text = _CONTINUATION.sub(b" ", suggestion.directive)
    return text if b"#" in text or b"//" in text else b" ".join(text.splitlines())


def _short(suggestion: Suggestion) -> str:
    text = as_text(b" ".join(_joined(suggestion).split()))
    return text if len(text) <= _LONGEST_TITLE else f"{text[: _LONGEST_TITLE - 1]}…"
