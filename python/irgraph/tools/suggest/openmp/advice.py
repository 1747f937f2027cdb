"""OpenMP for a file: the pragmas that analysis has proved, and the models' for other loops."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from irgraph.models.transformer.shape import Task
from irgraph.tools.suggest.answering import answers
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.findings import Findings
from irgraph.tools.suggest.frameworks import written_directives
from irgraph.tools.suggest.openmp.clauses import Clauses, read_clauses
from irgraph.tools.suggest.openmp.facts import Facts, facts_of
from irgraph.tools.suggest.screening import collapses, is_for_loop, lines_of, takes_new_line
from irgraph.tools.suggest.suggestion import Framework, Suggestion
from irgraph.tools.suggest.windows import loop_window

_EXITS = frozenset({b"return", b"goto", b"throw", b"co_return"})
_BREAKABLE = frozenset({b"for", b"while", b"do", b"switch"})


def pragmas(
    document: Document, guesses: Sequence[Suggestion], findings: Findings
) -> Iterator[Suggestion]:
    """`guesses` are HPCL's pragmas that fit their places."""
    yield from (each for each in findings.pragmas if takes_new_line(document, each.line))
    outline = document.outline
    written = [each for each in written_directives(document) if each.framework is Framework.OPENMP]
    starts = [each.end for each in written if outline.word(each.end) in (b"for", b"{")]
    regions = [range(at, outline.statement_end(at)) for at in starts]
    taken = [_statement(document, each.line) for each in findings.pragmas]
    for guess in guesses:
        statement = _statement(document, guess.line)
        if any(_overlap(statement, other) for other in taken):
            continue
        if any(statement.start in region for region in regions):
            if not is_known_wrong(document, guess, findings):
                yield guess
        elif any(_overlap(statement, region) for region in regions):
            continue
        elif is_for_loop(guess) and _may_thread(document, guess, findings):
            taken.append(statement)
            yield replace(guess, directive=_parallel_for(document, statement.start))


def is_known_wrong(document: Document, guess: Suggestion, findings: Findings) -> bool:
    """Whether it threads a loop that is left early, or one that is dependent."""
    if not is_for_loop(guess):
        return False
    lines = lines_of(document, guess.line) if collapses(guess) else [guess.line]
    is_dependent = any(it.line in lines and it.verdict == "dependent" for it in findings.loops)
    return is_dependent or _is_left_early(document, _statement(document, guess.line))


def _statement(document: Document, line: int) -> range:
    start = document.outline.token_on(line)
    return range(start, document.outline.statement_end(start))


def _overlap(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop


def _may_thread(document: Document, guess: Suggestion, findings: Findings) -> bool:
    """Not a loop that pcc has itself decided on."""
    is_settled = any(
        loop.line == guess.line and loop.verdict in ("proved", "guarded") for loop in findings.loops
    )
    return not (is_settled or is_known_wrong(document, guess, findings))


def _is_left_early(document: Document, loop: range) -> bool:
    outline, at = document.outline, loop.start + 1
    while at < loop.stop and outline.words[at] != b"break":
        at = outline.statement_end(at) if outline.words[at] in _BREAKABLE else at + 1
    return at < loop.stop or not _EXITS.isdisjoint(outline.words[loop.start : loop.stop])


def _parallel_for(document: Document, loop: int) -> bytes:
    """Whole in itself. HPCL's own text may count on a region or a mapping that is not there."""
    clauses = corrected(predicted(document, loop), facts_of(document, loop))
    return b"#pragma omp parallel for" + clauses.text()


def predicted(document: Document, loop: int, weights: Path | None = None) -> Clauses:
    (answer,) = answers(Task.CLAUSES, document, loop_window(document, loop), weights)
    return read_clauses(answer.words)


def corrected(guess: Clauses, facts: Facts) -> Clauses:
    """What the loop is seen to need stays, and the guess adds variables that the loop changes."""
    needed_private = facts.needed.private or ()
    guessed = {name: it for name, it in guess.reduced or () if name not in needed_private}
    reduced = {name: it for name, it in guessed.items() if name in facts.changed}
    reduced |= dict(facts.needed.reduced or ())
    private = {*needed_private, *facts.changed.intersection(guess.private or ())} - reduced.keys()
    return Clauses(tuple(private) or None, tuple(reduced.items())).among(facts.names)
