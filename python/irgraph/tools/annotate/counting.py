"""Checks that a count taken in advance is the loop's own, even where the guard fails.

A false `if` clause only takes the threads away: the header is still evaluated just once.
"""

from collections.abc import Callable

from irgraph.facts.guards import Constant
from irgraph.facts.loops import Loop
from irgraph.facts.verdicts import Induction
from irgraph.legality.naming import capture
from irgraph.tools.annotate import Refusal
from irgraph.tools.annotate.code import may_alias
from irgraph.tools.annotate.source import SIDE_EFFECT, Counted, Reads, Type, literal
from irgraph.tools.annotate.subject import Subject
from irgraph.tools.annotate.tokens import decoded, is_name


def checked_counter(subject: Subject) -> Induction:
    header = subject.header
    wanted = header.counter if isinstance(header, Counted) else "__pcc_hidden_begin"
    for each in subject.threading.scalars:
        facts = capture(subject.site, each.slot.variable) if isinstance(each, Induction) else None
        if isinstance(each, Induction) and facts and decoded(facts.name) == wanted:
            if isinstance(header, Counted):
                _check_step(subject, header, each)
                _check_types(header, subject.declared(each.slot.variable).type)
            _check_memory(subject)
            return each
    raise Refusal("it has no plain counter")


def may_overflow_count(subject: Subject, collapsed: Loop | None) -> bool:
    """Whether counting in the counter's width, as GCC does for a fixed schedule, may go wrong.

    It does for many rows times many columns, and for the empty range from INT_MAX to INT_MIN.
    """
    header, trips = subject.header, subject.verdict.shape.trips
    if collapsed:
        columns = collapsed.verdicts[0].shape.trips
        return not (trips and columns and trips * columns < 1 << 31)
    if trips or not isinstance(header, Counted):
        return False
    is_open = all(any(map(is_name, end)) for end in (header.start, header.bound))
    return is_open and subject.source.variables[header.counter].type.kind == "signed"


def falls_unsigned(subject: Subject) -> bool:
    """GCC widens the step of such a counter without its sign, unless the schedule is fixed."""
    header = subject.header
    if not isinstance(header, Counted):
        return False
    kind = subject.source.variables[header.counter].type
    return (kind.kind, kind.size) == ("unsigned", 4) and ">" in header.comparison


def _check_step(subject: Subject, header: Counted, counter: Induction) -> None:
    variable = counter.slot.variable
    if not isinstance(counter.step, Constant):
        raise Refusal("its step is not a constant")
    kind, step, is_set = subject.declared(variable).type, counter.step.value, header.is_set
    if header.literal_step is None:
        is_set |= subject.declared(variable).escapes
    elif kind.is_integer:
        is_set |= header.literal_step != step
    elif element := kind.pointee:
        is_set |= header.literal_step * element.size != step
    if is_set or variable in subject.exposed:
        raise Refusal(f"its body may change `{header.counter}`")
    is_unit = header.literal_step in (1, -1)
    if not (is_unit if header.comparison == "!=" else (step > 0) == ("<" in header.comparison)):
        raise Refusal("its counter does not simply move towards the bound")
    if kind.kind == "unsigned":
        # It wraps where a count would stop.
        from_zero = step == 1 and literal(header.start) == 0
        if header.comparison == "!=" and not from_zero:
            raise Refusal("its counter may wrap")
        lowest = literal(header.bound) or 0
        stops = lowest + (header.comparison == ">") >= -step if step < 0 else kind.size == 8
        if not (is_unit or stops or subject.always_runs):
            raise Refusal("its counter may wrap")


def _check_types(header: Counted, kind: Type) -> None:
    """Compilers convert the bound to the counter's type."""
    bound = header.bound_type
    if kind.pointee:
        fits = bound.pointee is not None and (kind.kind == "pointer" or header.declares)
    elif not (kind.is_integer and bound.is_integer) or kind.size not in (4, 8):
        fits = False
    elif kind.kind == "unsigned":
        fits = bound.size <= kind.size or (bound.kind == "unsigned" and header.adds)
    else:
        rises = header.adds and literal(header.start) is not None
        fits = bound.kind == "signed" or bound.size < kind.size or rises
    if not fits:
        raise Refusal(
            f"`{header.counter}` and its bound are not of one type, such as `int` or `size_t`"
        )


def _check_memory(subject: Subject) -> None:
    header, program = subject.header, subject.program

    def may_change(reads: Reads, is_risky: Callable[[str, bool], bool]) -> bool:
        types = [kind.scalars() for name, kind, escapes in reads.loads if is_risky(name, escapes)]
        types += [each.loaded for each in program.reached_from_header(reads.calls).values()]
        return may_alias(set().union(*types), subject.stored)

    if any(map(program.writes_globals, program.reached_from_header(header.start_reads.calls))):
        raise Refusal(SIDE_EFFECT)
    # Each thread may evaluate the start while others have begun.
    if may_change(header.start_reads, lambda _, escapes: escapes):
        raise Refusal("its body may change its start; copy that to a local variable")
    if isinstance(header, Counted) and subject.threading.guard:
        exposed = {subject.name(each) for each in subject.exposed}
        if may_change(header.test_reads, lambda name, _: not name or name in exposed):
            raise Refusal("its body may change its bound; copy that to a local variable")
