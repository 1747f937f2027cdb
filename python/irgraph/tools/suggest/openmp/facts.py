"""What a loop's own text shows of its variables. It needs no declarations, and proves nothing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.lexing import Kind
from irgraph.tools.suggest.openmp.clauses import Clauses
from irgraph.tools.suggest.outline import Outline
from irgraph.tools.suggest.xsbt import ASSIGNMENTS

_UPDATES = {each + b"=": each for each in b"+ * & | ^".split()}
_UPDATES |= dict.fromkeys([b"-=", b"++", b"--"], b"+")
_LOOSEST_FIRST = (b"?", b"||", b"&&", b"|", b"^", b"&", b"+", b"-", b"*")
_STATEMENT_ENDS = (b";", b"{", b"}", b")", b"else", b":")
_GREATER, _LESS = (b">", b">="), (b"<", b"<=")


@dataclass(frozen=True, slots=True)
class Facts:
    """`names` are those from outside the loop. Only the `changed` ones can need a clause."""

    names: Sequence[bytes]
    changed: frozenset[bytes]
    needed: Clauses


def facts_of(document: Document, loop: int) -> Facts:
    outline = document.outline
    body, end = outline.past(loop + 1), outline.statement_end(loop)
    uses: dict[bytes, list[int]] = defaultdict(list)
    for at in range(loop, end):
        name = outline.words[at]
        is_member = outline.word(at - 1) in (b".", b"->", b"::") or outline.word(at + 1) == b"::"
        if name and document.tokens[at].kind is Kind.NAME and not is_member:
            declared = document.declaration(name, at + 1)
            if not declared or declared.at < loop:
                uses[name].append(at)
    changed = {name for name, places in uses.items() if any(_changes(outline, at) for at in places)}
    own = {name for name, places in uses.items() if places[0] < body}
    reduced = {
        name: operator
        for name, places in uses.items()
        if name in changed - own and (operator := _reduction(outline, places))
    }
    counters = {outline.words[at - 1] for at in range(body, end) if _starts_loop(outline, at)}
    private = [
        name
        for name, places in uses.items()
        if name not in own and name not in reduced and _is_temporary(document, places, counters)
    ]
    needed = Clauses(tuple(private) or None, tuple(reduced.items()) or None)
    return Facts(list(uses), frozenset(changed), needed)


def _starts_loop(outline: Outline, at: int) -> bool:
    """Whether `at` is the `=` of `for (i =` or `for (int i =`."""
    return outline.words[at] == b"=" and b"for" in (outline.word(at - 3), outline.word(at - 4))


def _past_access(outline: Outline, at: int) -> int:
    """Past a name with its subscripts and members."""
    at += 1
    while outline.word(at) in (b"[", b"."):
        at = outline.past(at) + (outline.words[at] == b".")
    return at


def _is_prefix(outline: Outline, at: int, operator: bytes) -> bool:
    return outline.word(at) == operator and outline.word(at - 1) in (*_STATEMENT_ENDS, b"(", b",")


def _changes(outline: Outline, at: int) -> bool:
    following = outline.word(_past_access(outline, at))
    is_written = following in ASSIGNMENTS or following in _UPDATES
    if outline.word(at - 1) in (b"++", b"--") or _is_prefix(outline, at - 1, b"&"):
        return True
    return is_written and not _is_prefix(outline, at - 1, b"*")


def _is_temporary(document: Document, places: Sequence[int], counters: set[bytes]) -> bool:
    """Each iteration sets it before reading it, and an array the same elements each time."""
    outline, first = document.outline, places[0]
    after = _past_access(outline, first)
    subscripts = {t.text for t in document.tokens[first + 1 : after] if t.kind is Kind.NAME}
    if outline.word(first + 1) == b"[" and not subscripts <= counters:
        return False
    is_read = any(outline.word(_past_access(outline, at)) != b"=" for at in places[1:])
    if outline.word(after) != b"=":
        return is_read and after == first + 1 and _is_prefix(outline, first - 1, b"&")
    rest = outline.outermost(after, len(outline.words))
    end = next((at for at in rest if outline.words[at] in (b";", b",", b")")), after)
    return is_read and _changes(outline, first) and places[1] > end


def _reduction(outline: Outline, places: Sequence[int]) -> bytes | None:
    """The one operator of all its updates, if nothing else uses it."""
    operators, covered = set(), set[int]()
    for at in places:
        start = at - (outline.word(at - 1) in (b"++", b"--"))
        if outline.word(outline.previous_code(start)) in _STATEMENT_ENDS and _changes(outline, at):
            operator, others = _update(outline, start, at, places)
            operators.add(operator)
            covered |= {at, *others}
    return operators.pop() if len(operators) == 1 and covered == set(places) else None


def _update(
    outline: Outline, start: int, at: int, places: Sequence[int]
) -> tuple[bytes | None, Sequence[int]]:
    """The operator of the statement at `start`, and the other uses that belong to it."""
    sign = outline.words[start] if start < at else outline.word(at + 1)
    if sign != b"=":
        return _UPDATES.get(sign), ()
    end = outline.statement_end(start) - 1
    if reads := [each for each in places if at < each < end]:
        return _combining(outline, at + 2, end, reads), reads
    closer = outline.previous_code(start)
    while outline.word(closer) in (b"{", b";"):  # other assignments may share the `if`
        closer = outline.previous_code(closer)
    opener = outline.partners.get(closer, closer)
    tests = [each for each in places if opener < each < closer]
    if outline.word(opener - 1) == b"if" and len(tests) == 1:
        return _extreme(outline, tests[0], replaces=True), tests
    return None, ()


def _combining(outline: Outline, start: int, end: int, reads: Sequence[int]) -> bytes | None:
    """How the expression between joins the variable, which it `reads`, to something else."""
    while outline.word(start) == b"(" and outline.past(start) == end:
        start, end = start + 1, end - 1
    top = list(outline.outermost(start, end))
    signs = [outline.words[at] for at in top[1:]]
    operator = next((each for each in _LOOSEST_FIRST if each in signs), None)
    if operator == b"?":
        is_kept = reads[-1] < max(at for at in top if outline.words[at] in (b"?", b":"))
        return _extreme(outline, reads[0], replaces=not is_kept)
    if len(reads) > 1:
        return None
    if operator is None:
        callee = outline.word(top[-1] - 1).lower()
        return next((each for each in (b"max", b"min") if each in callee), None)
    operator = b"+" if operator == b"-" else operator
    if reads[0] not in top:
        group = max(at for at in top if at < reads[0])
        is_operand = outline.words[group] == b"(" and group == start
        inner = _combining(outline, group, outline.past(group), reads) if is_operand else None
        return operator if inner == operator else None
    beside = {outline.word(reads[0] - 1), outline.word(reads[0] + 1)}
    is_scaled = operator == b"+" and not beside.isdisjoint([b"*", b"/", b"%"])
    return None if is_scaled or outline.word(reads[0] - 1) in (b"-", b"/") else operator


def _extreme(outline: Outline, at: int, replaces: bool) -> bytes | None:
    """`at` is the variable in a comparison, which `replaces` it or keeps it when true."""
    before, after = outline.word(at - 1), outline.word(at + 1)
    if before in _GREATER or after in _LESS:
        return b"max" if replaces else b"min"
    if before in _LESS or after in _GREATER:
        return b"min" if replaces else b"max"
    return None
