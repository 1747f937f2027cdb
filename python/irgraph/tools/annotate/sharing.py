"""The clauses that say which variables each thread has for itself.

They also act when the guard fails, so on one thread they must change nothing for any input.
"""

from collections.abc import Iterator, Sequence

from irgraph.facts.guards import Constant, Variable
from irgraph.facts.verdicts import (
    OPERATORS,
    Buffer,
    Combiner,
    Extremum,
    Induction,
    Kind,
    Private,
    Reduction,
    Scalar,
)
from irgraph.legality.naming import capture, slots_of
from irgraph.tools.annotate import Refusal
from irgraph.tools.annotate.source import Counted, Type
from irgraph.tools.annotate.subject import Subject

# A clause with `{}` for its variables, and one of them.
Clause = tuple[str, str]
PRIVATE, FIRST, LAST = "private({})", "firstprivate({})", "lastprivate({})"
LINEAR = "linear({})"

_MOST_BYTES = 1 << 17  # copies are on the threads' stacks
_LOGICAL = {"and": "&&", "min": "&&", "or": "||", "max": "||"}


def clauses(subject: Subject, counter: Induction, *, fp_reductions: bool) -> list[Clause]:
    roles: dict[Variable, list[Scalar | Buffer]] = {}
    for scalar in subject.threading.scalars:
        for slot in slots_of(scalar) if scalar is not counter else ():
            roles.setdefault(slot.variable, []).append(scalar)
    for buffer in subject.threading.buffers:
        roles.setdefault(buffer.variable, []).append(buffer)

    found = list(_counter_clauses(subject, counter))
    for variable, own in roles.items():
        name = subject.name(variable)
        _check_copy(subject, variable, name)
        found += _variable_clauses(subject, variable, own, fp_reductions)
    return found


def _counter_clauses(subject: Subject, counter: Induction) -> Iterator[Clause]:
    header = subject.header
    if not isinstance(header, Counted) or header.declares:
        return
    _, read_after = subject.liveness(counter.slot.variable)
    if read_after:
        if not subject.always_runs:
            raise Refusal(
                f"`{header.counter}` may be read later, and `lastprivate` does not set it "
                "in a loop of no iterations"
            )
        yield LAST, header.counter


def _check_copy(subject: Subject, variable: Variable, name: str) -> None:
    facts, kind, header = (
        capture(subject.site, variable),
        subject.declared(variable).type,
        subject.header,
    )
    if not (facts and facts.shadowable) or variable.is_reference or kind.cell.runs_code:
        raise Refusal(f"no clause can give each thread its own `{name}`")
    if not 0 < kind.size <= _MOST_BYTES:
        raise Refusal(f"a copy of `{name}` may not fit a thread's stack")
    if variable in subject.exposed:
        raise Refusal(f"a pointer may reach `{name}`, of which each thread needs a copy")
    if isinstance(header, Counted) and name in (*header.start, *header.bound, *header.step):
        raise Refusal(f"its header reads `{name}`, which its body sets")


def _variable_clauses(
    subject: Subject, variable: Variable, roles: Sequence[Scalar | Buffer], fp_reductions: bool
) -> list[Clause]:
    name, uses = subject.name(variable), subject.declared(variable)
    kind, is_proved = uses.type, subject.verdict.status == "proved"

    def private(*, first: bool, last: bool) -> list[Clause]:
        # The first value stays if there is no iteration, or where the last one does not write.
        first |= last and not (subject.always_runs and is_proved and kind.is_scalar)
        return [(FIRST, name)] * first + [(LAST, name)] * last or [(PRIVATE, name)]

    def reduction(combiner: Combiner, cell: Type, how: Kind, size: int) -> str:
        operators = _LOGICAL if cell.kind == "bool" else OPERATORS
        if cell.kind == "float" and not fp_reductions:
            raise Refusal(
                f"a `reduction` of `{name}` could change the result at a NaN or a zero; "
                "if that is acceptable, pass -fml-fp-reductions"
            )
        is_number = cell.is_integer or cell.kind == "float"
        agrees = how == cell.kind or (cell.kind == "bool" and how == "unsigned")
        is_ordered = combiner in ("min", "max") or "float" in (how, cell.kind)
        if is_number and size == cell.size and combiner in operators and (agrees or not is_ordered):
            return f"reduction({operators[combiner]}: {{}})"
        raise Refusal(f"no `reduction` clause describes `{name}`")

    match roles:
        case [Reduction(slot, combiner)]:
            return [(reduction(combiner, kind, slot.kind, slot.size), name)]
        case [Extremum(slot, comparison, ())]:
            extreme: Combiner = "min" if "<" in comparison else "max"
            return [(reduction(extreme, kind, slot.kind, slot.size), name)]
        case [Buffer(pointer_offset=None, reduction=cell, redirected=None)] if cell:
            return [(reduction(cell.combiner, kind.cell, cell.kind, cell.size), name)]
        case [Buffer(reduction=cell)] if cell and kind.kind == "pointer":
            # The clause writes every cell that a subscript could reach, used or not.
            raise Refusal(f"a `reduction` needs the size of `{name}`; count into a local array")
        case [Buffer(pointer_offset=None, copy_in=copy_in, reduction=None, redirected=None)]:
            lasts = uses.outside or copy_in or not is_proved
            return private(first=lasts, last=lasts)
        case [Induction(slot, Constant(step))] if slot.size == kind.size in (4, 8):
            unit = kind.target.size if kind.kind == "pointer" else int(kind.is_integer)
            # Clang multiplies any other step in the counter's type, where it may wrap.
            if step == unit > 0 and not uses.escapes:
                return [(LINEAR, name)]
        case _ if all(isinstance(each, Private) for each in roles):
            kept = any(each.keep_last for each in roles if isinstance(each, Private))
            read_first, read_after = subject.liveness(variable)
            first = not kind.is_scalar or (read_first and not is_proved)
            return private(first=first, last=read_after and (kept or (first and not is_proved)))
    raise Refusal(f"no portable clause describes how it uses `{name}`")
