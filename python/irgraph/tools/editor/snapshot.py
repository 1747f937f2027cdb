"""What is known of a buffer: the last analysis that worked, moved to where its loops now are."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from itertools import takewhile
from operator import eq

from irgraph.report.records import Note
from irgraph.tools.editor.buffer import Buffer
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.findings import Findings, LoopFinding
from irgraph.tools.suggest.outline import Outline

# A half-typed pragma costs its loop the suggestion, which completion finds in an earlier analysis.
_REMEMBERED = 8
_PRAGMA = [b"#", b"pragma", b"omp", b"parallel", b"for"]
_OPENED_IF = re.compile(rb"if \((?: (?:\w+|[<>!]=?|==|&&|\|\|))+ \)(?: \{)?")
_NAME = re.compile(rb"[A-Za-z_$\\\x80-\xff]")


@dataclass(frozen=True, slots=True)
class Analysed:
    buffer: Buffer
    flags: Sequence[str]
    found: Findings


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`history` has the analyses that worked, newest first. `error` says why the last did not."""

    buffer: Buffer
    flags: Sequence[str] = ()
    history: tuple[Analysed, ...] = ()
    error: str | None = None

    def after(self, flags: Sequence[str], found: Findings) -> "Snapshot":
        """With the result of analysing the buffer."""
        new = () if found.error else (Analysed(self.buffer, flags, found),)
        return Snapshot(self.buffer, flags, (*new, *self.history)[:_REMEMBERED], found.error)

    def edited(self, text: bytes) -> "Snapshot":
        return Snapshot(self.buffer.with_text(text), self.flags, self.history)

    @cached_property
    def _basis(self) -> Analysed | None:
        """The newest that differs only in white space, or else the newest."""
        words = self.buffer.text.split()
        alike = (it for it in self.history if it.flags == self.flags)
        newest = self.history[0] if self.history else None
        return next((it for it in alike if it.buffer.text.split() == words), newest)

    @property
    def is_current(self) -> bool:
        if self.error or not (basis := self._basis):
            return False
        return (basis.buffer.text, basis.flags) == (self.buffer.text, self.flags)

    @cached_property
    def findings(self) -> Findings:
        """Of the buffer, without the loops whose text has changed, or the pragmas in doubt."""
        if not self._basis:
            return Findings()
        old, new, found = self._basis.buffer, self.buffer, self._basis.found
        if old.text == new.text:
            return found
        moves, edit = _moves(old.lines, new.lines), _edit(old.document, new.document)
        is_alike = self._basis.flags == self.flags
        loops, lines_for_pragmas = [], set()
        for loop in found.loops:
            before = old.token_at(loop.line, loop.column)
            now = new.token_at(moves[loop.line], loop.column) if loop.line in moves else None
            if before is None or now is None or _statement(old, before) != _statement(new, now):
                continue
            loops.append(_moved(loop, moves, str(new.path)))
            is_bare = _directive_before(old, before) == _directive_before(new, now)
            if is_bare and is_alike and edit.keeps_proof(old.document.outline, before):
                lines_for_pragmas.add(loop.line)
        pragmas = [it for it in found.pragmas if it.line in lines_for_pragmas]
        return Findings(loops, [replace(it, line=moves[it.line]) for it in pragmas])


def _moves(old: Sequence[bytes], new: Sequence[bytes]) -> dict[int, int]:
    """The new number of each line that is left as it was."""
    # Most edits are in one place, and the matcher takes quadratic time.
    head, tail = _common_ends(old, new)
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    middle = [(head + a, head + b, size) for a, b, size in matcher.get_matching_blocks()]
    blocks = [(0, 0, head), *middle, (len(old) - tail, len(new) - tail, tail)]
    return {a + n: b + n for a, b, size in blocks for n in range(1, size + 1)}


def _common_ends(old: Sequence[bytes], new: Sequence[bytes]) -> tuple[int, int]:
    """How many items are the same at the start, and at the end."""
    head = sum(takewhile(bool, map(eq, old, new)))
    return head, sum(takewhile(bool, map(eq, reversed(old[head:]), reversed(new[head:]))))


def _statement(buffer: Buffer, at: int) -> list[bytes]:
    document = buffer.document
    return [token.text for token in document.tokens[at : document.outline.statement_end(at)]]


def _directive_before(buffer: Buffer, at: int) -> list[bytes]:
    document = buffer.document
    return [token.text for token in document.tokens[document.outline.previous_code(at) + 1 : at]]


@dataclass(frozen=True, slots=True)
class _Edit:
    """The old tokens from `start` to `end` were replaced. `words` are those, and the new ones."""

    start: int
    end: int
    words: Sequence[bytes]

    def keeps_proof(self, outline: Outline, loop: int) -> bool:
        """Whether it leaves alone the declarations, values, callees and later uses of a loop."""
        if not self.words or (self.start == loop and _OPENED_IF.fullmatch(b" ".join(self.words))):
            return True
        function = outline.function_at(loop)
        is_later = (
            function and outline.statement_end(loop) <= self.start and self.end < function.end
        )
        return bool(is_later) and not any(map(_NAME.match, self.words))


def _edit(old: Document, new: Document) -> _Edit:
    """To thread one loop changes nothing for the others, so such pragmas do not count."""

    def counted(document: Document) -> list[int]:
        tokens, kept, is_pragma = document.tokens, [], False
        for at, token in enumerate(tokens):
            if token.first:
                is_pragma = [each.text for each in tokens[at : at + len(_PRAGMA)]] == _PRAGMA
            kept += [] if is_pragma else [at]
        return kept

    places = counted(old)
    before = [old.tokens[at].text for at in places]
    after = [new.tokens[at].text for at in counted(new)]
    head, tail = _common_ends(before, after)
    words = [*before[head : len(before) - tail], *after[head : len(after) - tail]]
    places.append(len(old.tokens))
    return _Edit(places[head], places[len(before) - tail], words)


def _moved(loop: LoopFinding, moves: Mapping[int, int], file: str) -> LoopFinding:
    def moved(notes: Sequence[Note]) -> tuple[Note, ...]:
        return tuple(
            replace(it, line=moves[it.line] if it.file == file else it.line, calls=moved(it.calls))
            for it in notes
            if it.file != file or it.line in moves
        )

    obstacles = tuple(replace(reason, notes=moved(reason.notes)) for reason in loop.obstacles)
    return replace(loop, line=moves[loop.line], obstacles=obstacles)
