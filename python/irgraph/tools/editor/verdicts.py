"""Loops' verdicts as hints, diagnostics and hovers. All are plain text, since they quote code."""

import re
from collections.abc import Iterator

from lsprotocol import types as lsp

from irgraph.report.explanation import obstacle_lines
from irgraph.report.sources import readable
from irgraph.tools.editor.snapshot import Snapshot
from irgraph.tools.suggest.findings import LoopFinding

_LABELS = {
    "proved": "proved parallel",
    "guarded": "parallel behind a run-time check",
    "dependent": "dependent",
    "unknown": "not proved parallel",
}


def inlay_hints(snapshot: Snapshot, within: lsp.Range) -> list[lsp.InlayHint]:
    return [
        lsp.InlayHint(header.end, _label(loop), padding_left=True)
        for loop, header in _headers(snapshot)
        if within.start.line <= header.end.line <= within.end.line
    ]


def diagnostics(snapshot: Snapshot, *, with_verdicts: bool) -> list[lsp.Diagnostic]:
    found = [
        lsp.Diagnostic(header, _label(loop), lsp.DiagnosticSeverity.Hint, source="pcc")
        for loop, header in (_headers(snapshot) if with_verdicts else ())
    ]
    if error := snapshot.error:
        place = re.match(rf"{re.escape(str(snapshot.buffer.path))}:(\d+):\d+: ", error)
        line = min(int(place[1]), len(snapshot.buffer.lines)) if place else 1
        start = lsp.Position(max(line - 1, 0), 0)
        message = readable(f"loops not analysed: {error[place.end() if place else 0 :]}")
        severity = lsp.DiagnosticSeverity.Information
        found.append(lsp.Diagnostic(lsp.Range(start, start), message, severity, source="pcc"))
    return found


def hover(snapshot: Snapshot, cursor: lsp.Position) -> lsp.Hover | None:
    """Of the headers on the cursor's line, the last that starts before it, or else the first."""
    here = [it for it in _headers(snapshot) if it[1].start.line <= cursor.line <= it[1].end.line]
    if not here:
        return None
    loop, header = next((it for it in reversed(here) if it[1].start <= cursor), here[0])
    text = readable("\n".join(_explanation(loop, snapshot)))
    return lsp.Hover(lsp.MarkupContent(lsp.MarkupKind.PlainText, text), header)


def _headers(snapshot: Snapshot) -> Iterator[tuple[LoopFinding, lsp.Range]]:
    """From each loop's keyword, or macro, to its closing parenthesis."""
    buffer = snapshot.buffer
    for loop in snapshot.findings.loops:
        if (at := buffer.token_at(loop.line, loop.column)) is not None:
            tokens, outline = buffer.document.tokens, buffer.document.outline
            last = outline.past(at + 1) - 1 if outline.word(at + 1) == b"(" else at
            yield loop, buffer.range(tokens[at].start, tokens[last].end)


def _label(loop: LoopFinding) -> str:
    is_declined = loop.verdict in ("proved", "guarded") and loop.decision == "serial"
    return _LABELS[loop.verdict] + ", kept serial" * is_declined


def _explanation(loop: LoopFinding, snapshot: Snapshot) -> Iterator[str]:
    yield f"pcc: {_label(loop)}"
    for depth, label, words in obstacle_lines(loop.obstacles, str(snapshot.buffer.path)):
        yield "  " * depth + f"{label} {words}".lstrip()
    if loop.outcome or not loop.obstacles:
        yield loop.outcome or "loop runs inside a threaded loop"
    if loop.left_alone:
        yield f"no portable pragma: {loop.left_alone}"
    if not snapshot.is_current:
        yield "This is from an earlier version of the file."
