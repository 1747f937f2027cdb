"""Pairs each variable that is read but never set with one that could supply it by a message."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from irgraph.tools.suggest.mpi.blocks import Who
from irgraph.tools.suggest.mpi.flow import Flow
from irgraph.tools.suggest.mpi.lengths import is_split
from irgraph.tools.suggest.mpi.needs import UNKNOWN_TYPE, datatype, last_gaps
from irgraph.tools.suggest.mpi.operators import extreme, operator
from irgraph.tools.suggest.mpi.variables import Access, Use, Variable, is_zero

_PART = frozenset(b"local loc my partial part sub l chunk send mine private".split())
_WHOLE = frozenset(
    b"global glob total tot all final g result overall recv reduced full answer".split()
)
_SCRATCH = frozenset(b"tmp temp scratch aux work".split())
_NEUTRAL = re.compile(rb"-?1(\.0*)?\D*|.*(MAX|MIN|INFINITY)")
_STATUS = re.compile(rb"(?i)i?err.*|.*_err.*|i?rc|i?ret(val|code)?|status")


@dataclass(frozen=True, slots=True)
class Pair:
    """The value that `write` leaves is what `read` is waiting for."""

    read: Use
    write: Use
    weight: float

    @property
    def source(self) -> Variable:
        return self.write.variable

    @property
    def target(self) -> Variable:
        return self.read.variable


def unmet(flow: Flow, variable: Variable, who: Who) -> Use | None:
    """Its first read by these ranks, if they have given it no value by then."""
    is_mpis = variable in flow.program.roles or variable.type.startswith(b"MPI_")
    if is_mpis or is_status(variable) or variable.is_jagged:
        return None
    uses = flow.select(variable, who, Access.READ, Access.WRITE)
    if flow.is_given(variable) or not uses or uses[0].access is Access.WRITE:
        return None
    read = uses[0]
    if _is_constant(flow, read):
        return None
    loops = read.statement.loops()
    for write in flow.writes(variable, who) if loops and not variable.depth else ():
        is_carried = is_blank(flow, variable) and loops[0] in write.statement.loops()
        if is_carried or write.statement is read.statement:
            return None
    return read


def _is_constant(flow: Flow, read: Use) -> bool:
    """A result starts from a neutral value, or from one that lets a `while` begin."""
    variable, keyword = read.variable, read.statement.keyword
    if variable.depth or not variable.initial or flow.writes(variable, Who.ROOT):
        return False
    is_neutral = is_zero(variable.initial) or _NEUTRAL.fullmatch(variable.initial)
    return (
        keyword == b"for" or variable.name == flow.root or not (is_neutral or keyword == b"while")
    )


def next_read(flow: Flow, variable: Variable, after: int) -> Use | None:
    """The root's, unless it overwrites the variable first."""
    uses = flow.select(variable, Who.ROOT, Access.READ, Access.WRITE)
    use = next((each for each in uses if each.at > after), None)
    return use if use and use.access is Access.READ else None


def is_status(variable: Variable) -> bool:
    """Whether it is meant for what MPI's functions return."""
    return variable.is_int and variable.name != b"errors" and bool(_STATUS.fullmatch(variable.name))


def is_blank(flow: Flow, variable: Variable) -> bool:
    return variable.is_global or bool(flow.select(variable, Who.ALL, Access.BLANK))


def is_unused(flow: Flow, write: Use, who: Who | None = None) -> bool:
    """Whether nothing but a print reads what it leaves."""
    loops = write.statement.loops()
    after = loops[0].end if loops and write.variable.depth else write.at
    reads = flow.reads(write.variable, who or write.who)
    return all(use.at <= after or use.is_printed for use in reads)


def suppliers(flow: Flow, read: Use, before: int, who: Who) -> Iterator[Pair]:
    """The last values that `who` leave before token `before`, weighed as the source for `read`."""
    target = read.variable
    for source in flow.visible(before - 1):
        is_barred = source is target or source in flow.program.roles or source.is_jagged
        is_barred |= source.is_parameter and flow.function.name == b"main"
        if is_barred or not _same_type(source, target):
            continue
        writes = [use for use in flow.writes(source, who) if use.at < before]
        if not writes and (source.is_parameter or source.depth) and flow.is_given(source):
            writes = [Use(source, Access.WRITE, flow.function.body, flow.statements[0], who=who)]
        if writes and not (writes[-1].statement.keyword == b"for" and writes[-1].operator):
            weight = _likeness(flow, source, target) + _fitness(flow, writes, read)
            yield Pair(read, writes[-1], weight)


def _likeness(flow: Flow, source: Variable, target: Variable) -> float:
    """What the names say."""
    ours, theirs = (each.words - _PART - _WHOLE for each in (source, target))
    short, long = sorted((source.name.lower(), target.name.lower()), key=len)
    is_inside = (
        (len(short) > 1 and short in long) or short == long[1:] or b"" != short[1:] == long[1:]
    )
    weight = 2 * bool(ours & theirs or is_inside) + (ours == theirs) + bool(target.words & _WHOLE)
    weight += bool(source.words & _PART and not target.depth)
    weight -= 2 * bool(source.words & _SCRATCH and source.depth)
    had, wanted = extreme(source.name), extreme(target.name)
    if wanted:
        weight += 2 * (wanted == operator(flow, source)) - 3 * (had not in (b"", wanted))
    return weight


def _fitness(flow: Flow, writes: Sequence[Use], read: Use) -> float:
    """What the flow and the lengths say."""
    write, source, target = writes[-1], writes[-1].variable, read.variable
    weight: float = 3 * is_unused(flow, write) + (bool(source.depth) == bool(target.depth))
    if source.depth or target.depth:
        weight += 2 * is_split(flow, source, target, read.at)
        weight += 2 * is_split(flow, target, source, read.at)
        weight += bool(source.depth and unmet(flow, source, Who.ALL))
    if not source.depth:
        varies = any(use.statement.varies for use in writes)
        weight += varies - 2 * (source in flow.shares and not varies and source.type == b"int")
        weight += bool(source.initial == target.initial and not is_zero(source.initial))
    # A value that the root has had the chance to report is likely to be done with.
    between = (
        each for each in flow.body.statements if write.at < each.start and each.end < read.at
    )
    return weight - 0.1 * sum(each.keyword == b"if" for each in between) * (not source.depth)


def _same_type(one: Variable, other: Variable) -> bool:
    kind = datatype(one.type)
    return one.type == other.type or (kind != UNKNOWN_TYPE and kind == datatype(other.type))


def assigned(pairs: Iterable[Pair]) -> list[Pair]:
    """A source for each target, the best pairs first. Ties go by the order of declaration."""
    found: list[Pair] = []
    waiting = sorted(pairs, key=lambda it: (it.target.declaration.at, it.source.declaration.at))
    while waiting:
        taken = {pair.source for pair in found}
        best = max(waiting, key=lambda pair: pair.weight - 2.5 * (pair.source in taken))
        target, source = best.target, best.source
        served = [target, *(each.target for each in found if each.source is source)]
        # One value may give both a sum and a maximum, or both a sum and a list.
        is_varied = len({(each.depth, extreme(each.name)) for each in served}) == len(served)
        if source not in taken or (is_varied and best.weight >= 4 and not source.depth):
            found.append(best)
        waiting = [pair for pair in waiting if pair.target is not best.target]
    return found


def handed_back(flow: Flow, variable: Variable) -> Use | None:
    """The caller's read of a parameter."""
    if not flow.statements or flow.function.name == b"main":
        return None
    return Use(variable, Access.READ, last_gaps(flow.body)[0], flow.body.statements[-1])


def stale(flow: Flow, variable: Variable) -> tuple[Use, Use] | None:
    """The write of a value that only the root has, and the read by the others that needs it."""
    writes = flow.select(variable, Who.ALL, Access.WRITE, Access.BLANK)
    rooted = [use for use in writes if use.who is Who.ROOT]
    last = handed_back(flow, variable) if flow.is_result(variable) else None
    for read in [*flow.reads(variable, Who.WORKERS), *filter(None, [last])] if rooted else ():
        theirs = [use for use in writes if use.who is not Who.ROOT and use.at < read.at]
        roots = [use for use in rooted if use.at < read.at]
        if not roots and (loops := read.statement.loops()):
            roots = [use for use in rooted if loops[-1] in use.statement.loops()]
            read = replace(read, at=loops[-1].blocks[0].end) if roots else read
        if not roots and read.who is Who.WORKERS:
            roots = [use for use in rooted if use.statement.top is read.statement.top]
        if not roots or (theirs and theirs[-1].at > roots[-1].at):
            continue
        is_own = any(use.access is Access.WRITE and use.differs for use in theirs)
        is_single = all(use.subscript and not use.statement.loops() for use in roots)
        is_boundary = variable.depth and is_single and (theirs or variable.is_parameter)
        is_reset = all(use.access is Access.BLANK for use in roots) and (theirs or variable.depth)
        return None if is_own or is_boundary or is_reset else (roots[-1], read)
    return None
