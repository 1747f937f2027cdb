"""Describes a threaded loop: the OpenMP directive that says what it does, and its copies."""

from collections.abc import Callable
from dataclasses import replace

from irgraph.facts.guards import Constant, Variable
from irgraph.facts.loops import Loop
from irgraph.facts.sites import Unit
from irgraph.facts.verdicts import (
    OPERATORS,
    Cursor,
    Extremum,
    Induction,
    Private,
    Reduction,
    Scalar,
)
from irgraph.legality.naming import capture, slots_of
from irgraph.plan.plans import Threads
from irgraph.report.records import LoopRecord, PrivateCopy


def describe(unit: Unit, loop: Loop, plan: Threads, record: LoopRecord) -> LoopRecord:
    pragma = pragma_text(loop, plan, unit.spelling)
    return replace(record, pragma=pragma, copies=_private_copies(unit, loop))


def _private_copies(unit: Unit, loop: Loop) -> tuple[PrivateCopy, ...]:
    """Arrays only: copies of scalars and small structures are on the threads' stacks."""
    copies = []
    for verdict in loop.verdicts:
        for buffer in verdict.threading.buffers if verdict.threading else ():
            cell, size = buffer.reduction, None
            if isinstance(buffer.low, Constant) and isinstance(buffer.high, Constant):
                size = buffer.high.value - buffer.low.value
            copies.append(
                PrivateCopy(
                    unit.spelling(buffer.variable.name),
                    "reduction" if cell else "scratch",
                    size,
                    "block" if cell and cell.kind == "float" else "thread",
                )
            )
    return tuple(dict.fromkeys(copies))


def pragma_text(loop: Loop, plan: Threads, spelling: Callable[[str], str] = str) -> str:
    """Such as `omp parallel for private(j)`. It leaves out the guard, so it is not for pasting.

    Reductions in place follow as a second directive: `omp parallel for; omp atomic on counts`.
    """
    site, style = loop.site, plan.reduction
    clauses: dict[str, dict[str, None]] = {}

    def add(clause: str, variable: Variable) -> None:
        facts = capture(site, variable)
        clauses.setdefault(clause, {})[facts.name if facts else spelling(variable.name)] = None

    threading = loop.verdicts[0].threading
    if threading:
        counter = next((it for it in threading.scalars if isinstance(it, Induction | Cursor)), None)
        for scalar in threading.scalars:
            for slot in slots_of(scalar) if scalar is not counter else ():
                add(_clause(scalar), slot.variable)
        for buffer in threading.buffers:
            cell = buffer.reduction
            add(_reduction(cell.combiner) if cell else "lastprivate({})", buffer.variable)

    in_place = [form for form in clauses if style != "clause" and form.startswith("reduction")]
    shared = [name for form in in_place for name in clauses.pop(form)]
    words = [
        "omp parallel for simd" if plan.simd else "omp parallel for",
        *(["collapse(2)"] if plan.collapsed else []),
        *(form.format(", ".join(names)) for form, names in clauses.items()),
    ]
    if plan.schedule != "static":
        words.append(_schedule(plan))
    return " ".join(words) + (f"; omp {style} on {', '.join(shared)}" if shared else "")


def _schedule(plan: Threads) -> str:
    if plan.schedule == "cyclic":
        return f"schedule(static, {plan.chunk or 1})"
    return f"schedule({plan.schedule}{f', {plan.chunk}' if plan.chunk else ''})"


def _reduction(combiner: str) -> str:
    return f"reduction({OPERATORS[combiner]}: {{}})"


def _clause(scalar: Scalar) -> str:
    match scalar:
        case Induction(slot, Constant(step)) if slot.kind != "pointer":
            return f"linear({{}}: {step})"
        case Induction():
            return "linear({})"
        case Private(keep_last=keep_last):
            return "lastprivate({})" if keep_last else "private({})"
        case Reduction(combiner=combiner):
            return _reduction(combiner)
        case Extremum(comparison=comparison):
            return _reduction("min" if comparison.startswith("<") else "max")
        case _:
            return "lastprivate(conditional: {})"
