"""Walks over the run-time computations of `facts.guards`."""

from collections.abc import Iterable, Iterator, Mapping

from irgraph.facts.guards import (
    Address,
    Expression,
    Let,
    Load,
    Operation,
    Require,
    Step,
    Temporary,
    Variable,
    Wrap,
)


def operands_of(expression: Expression) -> tuple[Expression, ...]:
    if isinstance(expression, Operation):
        return expression.operands
    if isinstance(expression, Load):
        return (expression.address,)
    return (expression.operand,) if isinstance(expression, Wrap) else ()


def parts(expression: Expression) -> Iterator[Expression]:
    """The expression and all that are in it."""
    pending = [expression]
    while pending:
        yield (found := pending.pop())
        pending += operands_of(found)


def is_arithmetic(steps: Iterable[Step]) -> bool:
    """Whether there is no inspector among the steps."""
    return all(isinstance(step, Let | Require) for step in steps)


def computed(steps: Iterable[Step]) -> list[Expression]:
    """What the steps evaluate, inspectors aside."""
    return [
        step.value if isinstance(step, Let) else step.condition
        for step in steps
        if isinstance(step, Let | Require)
    ]


def meanings(steps: Iterable[Step]) -> dict[str, Expression]:
    return {step.name: step.value for step in steps if isinstance(step, Let)}


def loads_in(expressions: Iterable[Expression], known: Mapping[str, Expression]) -> set[Load]:
    """Those in the expressions, and in the `known` temporaries that they use."""
    pending, seen, found = list(expressions), set(), set()
    while pending:
        for part in parts(pending.pop()):
            if isinstance(part, Load):
                found.add(part)
            elif isinstance(part, Temporary) and part.name in known and part not in seen:
                seen.add(part)
                pending.append(known[part.name])
    return found


def loaded_variable(load: Load) -> Variable | None:
    """The variable of which this is the value, if it reads nothing else."""
    return load.address.variable if isinstance(load.address, Address) else None
