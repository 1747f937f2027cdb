"""Turns predicted calls into statements that build.

A call takes the arguments of the need that it answers, and failing that those of its draft.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from clang import cindex

from irgraph.tools.suggest import libclang
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.mpi import drafts, installation, rules
from irgraph.tools.suggest.mpi.flow import NAME, Program
from irgraph.tools.suggest.mpi.needs import UNKNOWN_TYPE, Call, Need, Site, datatype
from irgraph.tools.suggest.mpi.variables import Variable
from irgraph.tools.suggest.screening import takes_new_line
from irgraph.tools.suggest.suggestion import SUREST, Framework, Suggestion, inserted

_KIN = {
    b"MPI_Allreduce": b"MPI_Reduce",
    b"MPI_Allgather": b"MPI_Gather",
    b"MPI_Allgatherv": b"MPI_Gather",
    b"MPI_Gatherv": b"MPI_Gather",
    b"MPI_Scatterv": b"MPI_Scatter",
}
_OPERATOR = re.compile(rb"\bMPI_(SUM|PROD|MIN|MAX)\b")
_INCLUDE = b"#include <mpi.h>"
_FRAME = re.compile(rb"#include|\bMPI_(Init|Init_thread|Finalize) ?\(")
_QUERY = re.compile(rb"\bMPI_Comm_(rank|size) ?\(")
_ABOUT_MPI = re.compile(rb"(?<!CO)MPI", re.I)  # and not COMPILER


@dataclass(frozen=True, slots=True)
class _Entry:
    """Entries with one `group` stand or fall together. `order` sorts those on one line."""

    suggestion: Suggestion
    group: int
    order: float
    buffer: Variable | None
    is_certain: bool


def fill(path: Path, text: bytes, flags: Sequence[str], calls: Sequence[Call]) -> list[Suggestion]:
    """A call moves if its line would give a wrong result, and a send brings its receive."""
    program, found = rules.survey(text, libclang.is_cxx(path))
    if not calls or not program.flows:
        return []
    needs = [each for each in found if not _is_otherwise_met(each, calls)]
    answers = _answers(needs, calls)
    entries = list(_answered(program.document, needs, calls, answers))
    served = {needs[number].target for number, _ in answers.values()}
    rest = {at: call for at, call in enumerate(calls) if at not in answers}
    for group, at, statement, buffer in drafts.usable(program, rest, served):
        call = calls[at]
        earlier = (it for it in answers if it < at and calls[it].line == call.line)
        before = [answers[it][0] for it in earlier if calls[it].name != b"MPI_Finalize"]
        order = len(needs) if call.name == b"MPI_Finalize" else max(before, default=-1) + 0.5
        suggestion = Suggestion(call.line, Framework.MPI, statement, call.score)
        entries.append(
            _Entry(suggestion, len(needs) + group, order, buffer, call.name == b"MPI_Barrier")
        )
    entries.sort(key=lambda each: (each.suggestion.line, each.order))
    entries = _without_groups(entries, _misplaced(program, entries))
    header = _header(program)
    if not all(each.is_certain for each in entries):
        entries = _compiled(path, program, flags, header, entries)
    return _scored(header, entries) if entries else []


def _scored(header: Sequence[Suggestion], entries: Sequence[_Entry]) -> list[Suggestion]:
    """Nothing scores higher than what it needs, so that any threshold leaves a whole."""
    groups: dict[int, float] = {}
    for each in entries:
        groups[each.group] = min(groups.get(each.group, SUREST), each.suggestion.score)
    calls = [replace(each.suggestion, score=groups[each.group]) for each in entries]
    work = (it for it in calls if not _FRAME.search(it.directive))
    best_work = max((it.score for it in work if not _QUERY.search(it.directive)), default=0)

    def score(each: Suggestion) -> float:
        if _FRAME.search(each.directive):
            return max(groups.values())
        return max(each.score, best_work) if _QUERY.search(each.directive) else each.score

    return [replace(each, score=score(each)) for each in (*header, *calls)]


def _is_otherwise_met(need: Need, calls: Sequence[Call]) -> bool:
    """By a call such as MPI_Isend in the place of its MPI_Send."""
    return any(
        drafts.direction(call.name) == site.name != call.name
        and call.draft
        and abs(call.line - site.line) <= 2
        for site in need.sites
        for call in calls
    )


def _answers(needs: Sequence[Need], calls: Sequence[Call]) -> dict[int, tuple[int, Site]]:
    """For each call that answers a need, the need's number and the site."""
    costs = [
        (_cost(call, site), at, number, site)
        for at, call in enumerate(calls)
        for number, need in enumerate(needs)
        for site in need.sites
        if _KIN.get(call.name, call.name) == _KIN.get(site.name, site.name)
    ]
    found: dict[int, tuple[int, Site]] = {}
    for _, at, number, site in sorted(costs, key=lambda each: each[:3]):
        if at not in found and (number, site) not in found.values():
            found[at] = number, site
    return found


def _cost(call: Call, site: Site) -> float:
    shared = set(NAME.findall(call.draft)) & set(NAME.findall(site.statement))
    return min(abs(call.line - line) for line in site.lines) - len(shared) / 4


def _answered(
    document: Document,
    needs: Sequence[Need],
    calls: Sequence[Call],
    answers: dict[int, tuple[int, Site]],
) -> Iterator[_Entry]:
    conditions = _conditions(document)
    asked = {answer: calls[at] for at, answer in answers.items()}
    for number, need in enumerate(needs):
        scores = [asked[number, site].score for site in need.sites if (number, site) in asked]
        for site in need.sites if scores else ():
            call = asked.get((number, site))
            is_free = call and call.line in site.lines and site.name not in drafts.ORDERED
            wanted = call.line if call and is_free else site.line
            line = _live_line(document, conditions, site, wanted)
            statement = site.statement
            if call and need.guesses_operator and (operator := _OPERATOR.search(call.draft)):
                statement = statement.replace(b"MPI_SUM", operator[0])
            score, is_certain = call.score if call else max(scores), UNKNOWN_TYPE not in statement
            suggestion = Suggestion(line, Framework.MPI, statement, score)
            yield _Entry(suggestion, number, number, need.target, is_certain)


def _conditions(document: Document) -> list[range]:
    """For each `#if` that does not ask about MPI, the lines whose new neighbours it governs."""
    found, opened = [], list[tuple[int, bool]]()
    starts = [at for at, token in enumerate(document.tokens) if token.first]
    for first, end in pairwise([*starts, len(document.tokens)]):
        tokens = document.tokens[first:end]
        word = tokens[1].text if tokens[0].directive and len(tokens) > 1 else b""
        if word.startswith(b"if"):
            opened.append((tokens[0].line, any(_ABOUT_MPI.search(each.text) for each in tokens)))
        elif word == b"endif" and opened:
            start, is_about_mpi = opened.pop()
            found += [range(start + 1, tokens[0].line + 1)] * (not is_about_mpi)
    return found


def _live_line(document: Document, conditions: Sequence[range], site: Site, wanted: int) -> int:
    """The nearest that is in no comment and under the fewest `#if`s, above rather than below."""

    def cost(line: int) -> tuple[bool, int, bool, int]:
        depth = sum(line in each for each in conditions)
        return not takes_new_line(document, line), depth, line > wanted, abs(line - wanted)

    return min(site.lines | {wanted}, key=cost)


def _misplaced(program: Program, entries: Sequence[_Entry]) -> set[int]:
    """The groups with a name out of scope, or with a call outside Init and Finalize."""
    outline, document, main = program.outline, program.document, program.flows.get(b"main")
    places = [(outline.token_on(each.suggestion.line), n) for n, each in enumerate(entries)]
    statements = {
        place: each.suggestion.directive for place, each in zip(places, entries, strict=True)
    }
    outermost = {}
    if main:
        outermost = {
            (each.start, len(entries)): main.text(each.head) for each in main.body.statements
        }
        outermost |= {
            place: text
            for place, text in statements.items()
            if main.body.holds(place[0]) and main.block_at(place[0]) is main.body
        }
    inits = (place for place, text in outermost.items() if b"MPI_Init" in text)
    finals = (place for place, text in outermost.items() if b"MPI_Finalize" in text)
    first, last = (
        min(inits, default=(0, 0)),
        min(finals, default=(len(outline.words), len(entries))),
    )
    wrong = set()
    for (at, number), statement in statements.items():
        names = NAME.findall(re.sub(rb'"[^"]*"|->\w+', b"", statement))
        is_unknown = any(
            name in document.declared and not document.declaration(name, at) for name in names
        )
        is_outside = main and main.body.holds(at) and not first <= (at, number) <= last
        is_second_body = outline.is_sole_body(at) and (at, number - 1) in statements
        if is_unknown or is_second_body or (is_outside and b"MPI_Wtime" not in names):
            wrong.add(entries[number].group)
    return wrong | {it.group for it in entries if not takes_new_line(document, it.suggestion.line)}


def _without_groups(entries: Sequence[_Entry], groups: set[int]) -> list[_Entry]:
    return [each for each in entries if each.group not in groups]


def _header(program: Program) -> list[Suggestion]:
    """At the first include, since a macro above it may choose what headers declare."""
    tokens = program.document.tokens
    if any(re.fullmatch(rb'[<"](.*/)?mpi\.h[>"]', each.text) for each in tokens if each.directive):
        return []
    line, depth = tokens[0].line, 0
    for at, token in enumerate(tokens[: program.outline.next_code(0)]):
        word = tokens[at + 1].text if token.first and at + 1 < len(tokens) else b""
        depth += word.startswith(b"if") - (word == b"endif")
        if word == b"include" and not depth:
            # The macros of a user's header could break mpi.h.
            is_system = any(each.text[:1] == b"<" for each in tokens[at + 2 : at + 3])
            line = token.line + (is_system and takes_new_line(program.document, token.line + 1))
            break
    line = line if takes_new_line(program.document, line) else 1
    return [Suggestion(line, Framework.MPI, _INCLUDE)]


def _compiled(
    path: Path,
    program: Program,
    flags: Sequence[str],
    header: Sequence[Suggestion],
    entries: Sequence[_Entry],
) -> list[_Entry]:
    """One parse, with the calls in place, gives both the buffers' types and the errors."""
    found = installation.include_flags()
    suggestions = [*header, *(each.suggestion for each in entries)]
    unit = libclang.parse(
        path,
        inserted(program.document.text, suggestions),
        [*flags, *found, "-Werror=int-conversion"],
    )
    faulty = {
        each.location.line
        for each in unit.diagnostics
        if each.severity >= cindex.Diagnostic.Error
        and each.location.file
        and each.location.file.name == unit.spelling
    }
    kept, wrong = [], set()
    for number, entry in enumerate(entries, len(header)):
        statement = entry.suggestion.directive
        if UNKNOWN_TYPE in statement and entry.buffer:
            token = program.document.tokens[entry.buffer.declaration.at]
            line = token.line + sum(each.line <= token.line for each in suggestions)
            column = token.start - max(
                program.document.text.rfind(end, 0, token.start) for end in (b"\n", b"\r")
            )
            cursor = cindex.Cursor.from_location(
                unit, unit.get_location(unit.spelling, (line, column))
            )
            statement = statement.replace(UNKNOWN_TYPE, _element_datatype(cursor))
        # Without mpi.h every call is an error, and only those that follow from the flow are safe.
        is_guess = not entry.is_certain and entry.buffer is None
        is_faulty = entry.suggestion.line + number in faulty if found else is_guess
        if is_faulty or UNKNOWN_TYPE in statement:
            wrong.add(entry.group)
        kept.append(replace(entry, suggestion=replace(entry.suggestion, directive=statement)))
    return _without_groups(kept, wrong)


def _element_datatype(cursor: cindex.Cursor | None) -> bytes:
    is_invalid = cindex.conf.lib.clang_isInvalidDeclaration
    if cursor is None or not cursor.kind.is_declaration() or is_invalid(cursor):
        return UNKNOWN_TYPE
    spelling = cursor.type.get_canonical().spelling
    element = re.sub(r"^(const )?std::(vector|array)<([^,>]*).*", r"\3", spelling)
    bare = re.sub(r"\[.*|[*&()]|\b(const|volatile|restrict|signed)\b", "", element)
    return datatype(bare.strip().encode())
