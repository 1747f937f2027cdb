"""Walks over the run-time computations of `facts.guards`."""

from collections.abc import Iterable, Iterator, Mapping

from irgraph.facts import guards


def operands_of(expression: guards.Expression) -> tuple[guards.Expression, ...]:
    if isinstance(expression, guards.Operation):
        return expression.operands
    if isinstance(expression, guards.Load):
        return (expression.address,)
    return (expression.operand,) if isinstance(expression, guards.Wrap) else ()


def parts(expression: guards.Expression) -> Iterator[guards.Expression]:
    """The expression and all that are in it."""
    pending = [expression]
    while pending:
        yield (found := pending.pop())
        pending += operands_of(found)


def is_arithmetic(steps: Iterable[guards.Step]) -> bool:
    """Whether there is no inspector among the steps."""
    return all(isinstance(step, guards.Let | guards.Require) for step in steps)


def computed(steps: Iterable[guards.Step]) -> list[guards.Expression]:
    """What the steps evaluate, inspectors aside."""
    return [
        step.value if isinstance(step, guards.Let) else step.condition
        for step in steps
        if isinstance(step, guards.Let | guards.Require)
    ]


def meanings(steps: Iterable[guards.Step]) -> dict[str, guards.Expression]:
    return {step.name: step.value for step in steps if isinstance(step, guards.Let)}


def loads_in(
    expressions: Iterable[guards.Expression], known: Mapping[str, guards.Expression]
) -> set[guards.Load]:
    """Those in the expressions, and in the `known` temporaries that they use."""
    pending, seen, found = list(expressions), set(), set()
    while pending:
        for part in parts(pending.pop()):
            if isinstance(part, guards.Load):
                found.add(part)
            elif isinstance(part, guards.Temporary) and part.name in known and part not in seen:
                seen.add(part)
                pending.append(known[part.name])
    return found


def loaded_variable(load: guards.Load) -> guards.Variable | None:
    """The variable of which this is the value, if it reads nothing else."""
    return load.address.variable if isinstance(load.address, guards.Address) else None
