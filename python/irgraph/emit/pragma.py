"""The OpenMP directive that says, for people, what a threaded loop does."""

from collections.abc import Callable

from irgraph.facts.guards import Constant, Variable
from irgraph.facts.verdicts import Cursor, Extremum, Induction, Private, Reduction, Scalar
from irgraph.legality.naming import capture, slots_of
from irgraph.plan.plans import Choice, Plan

_OPERATORS = {"add": "+", "mul": "*", "and": "&", "or": "|", "xor": "^", "min": "min", "max": "max"}


def pragma_text(choice: Choice, spelling: Callable[[str], str] = str) -> str:
    """Such as `omp parallel for private(j)`. It leaves out the guard, so it is not for pasting.

    Reductions in place follow as a second directive: `omp parallel for; omp atomic on counts`.
    """
    site = choice.loop.site
    style = choice.plan.reduction if choice.plan else "clause"
    clauses: dict[str, dict[str, None]] = {}

    def add(clause: str, variable: Variable) -> None:
        facts = capture(site, variable)
        clauses.setdefault(clause, {})[facts.name if facts else spelling(variable.name)] = None

    threading = choice.loop.verdicts[0].threading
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
        "omp parallel for simd" if choice.plan and choice.plan.simd else "omp parallel for",
        *(["collapse(2)"] if choice.plan and choice.plan.collapsed else []),
        *(form.format(", ".join(names)) for form, names in clauses.items()),
    ]
    if choice.plan and choice.plan.schedule != "static":
        words.append(_schedule(choice.plan))
    return " ".join(words) + (f"; omp {style} on {', '.join(shared)}" if shared else "")


def _schedule(plan: Plan) -> str:
    if plan.schedule == "cyclic":
        return f"schedule(static, {plan.chunk or 1})"
    return f"schedule({plan.schedule}{f', {plan.chunk}' if plan.chunk else ''})"


def _reduction(combiner: str) -> str:
    return f"reduction({_OPERATORS[combiner]}: {{}})"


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
