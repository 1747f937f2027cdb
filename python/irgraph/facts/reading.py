"""Reads the records of passes/Legality into verdicts. A tag that it does not know is an error."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from irgraph.facts import guards, premises, verdicts
from irgraph.facts.summaries import Call, Target, read_loans
from irgraph.facts.tags import UnknownTagError, known

if TYPE_CHECKING:
    from irgraph._native import Module


def read_verdicts(records: Iterable[dict[str, Any]]) -> tuple[verdicts.Verdict, ...]:
    """The records may come from the extension module, or from JSON that a plugin wrote."""
    return tuple(map(_verdict, records))


def conditional_verdicts(
    module: "Module", loops: Sequence[verdicts.Verdict], *, fp_reductions: bool
) -> tuple[premises.ConditionalVerdict, ...]:
    """Judge these loops again, supposing that what cannot be tested is independent."""
    functions = list(dict.fromkeys(loop.function for loop in loops))
    starts = {(loop.function, loop.position.line, loop.position.column) for loop in loops}
    return tuple(
        premises.ConditionalVerdict(_verdict(record), _premises(record.get("premises")))
        for record in module.conditional_verdicts(functions, starts, fp_reductions=fp_reductions)
    )


def _premises(record: dict[str, Any] | None) -> premises.Premises | None:
    if record is None:
        return None
    return premises.Premises(
        function=record["function"],
        holdings=tuple(map(_holding, record["holdings"])),
        accesses=tuple({(_reference(*each), owner): None for each, owner in record["accesses"]}),
        links=tuple(_reference(*each) for each in record["links"]),
        calls=tuple(
            Call(Target(*target), (_position(*place),) if place else ())
            for target, place in record["calls"]
        ),
    )


def _holding(record: dict[str, Any]) -> premises.PrivatisedVariable:
    parts: dict[str, Any] = {
        "variable": guards.Variable(*record["variable"]),
        "loans": read_loans(record["loans"]),
        "shown": record["shown"] and _obstacle(*record["shown"]),
    }
    return premises.PrivatisedVariable(**record | parts)


def _reference(through: list[int], at: list[int] | None) -> premises.Reference:
    return premises.Reference((through[0], through[1]), (at[0], at[1]) if at else None)


def _verdict(record: dict[str, Any]) -> verdicts.Verdict:
    return verdicts.Verdict(
        function=record["function"],
        position=_position(*record["position"]),
        status=known("status", record["status"], verdicts.Status),
        threading=_threading(record["threading"]) if "threading" in record else None,
        obstacle=_obstacle(*record["obstacle"]) if "obstacle" in record else None,
        shape=_shape(**record["shape"]),
    )


def _shape(called_from: Iterable[Any] = (), **rest: Any) -> verdicts.Shape:
    known("span", rest.get("too_small", "entry"), verdicts.Span)
    return verdicts.Shape(**rest, called_from=tuple(tuple(map(tuple, way)) for way in called_from))


def _position(file: str, line: int, column: int) -> verdicts.Position:
    return verdicts.Position(os.fsdecode(bytes.fromhex(file)), line, column)


def _obstacle(code: str, subject: str, places: list[Any]) -> verdicts.Obstacle:
    return verdicts.Obstacle(code, subject, tuple(_position(*place) for place in places))


def _threading(record: dict[str, Any]) -> verdicts.Threading:
    return verdicts.Threading(
        setup=tuple(map(_step, record["setup"])),
        trips=_expression(record["trips"]),
        work=_expression(record["work"]),
        least_work=_expression(record["least_work"]),
        guard=tuple(map(_step, record["guard"])),
        scalars=tuple(map(_scalar, record["scalars"])),
        buffers=tuple(map(_buffer, record["buffers"])),
        sets_errno=record["sets_errno"],
    )


def _expression(tree: list[Any]) -> guards.Expression:
    match tree:
        case ["constant", digits]:
            return guards.Constant(int(digits))
        case ["temporary", name]:
            return guards.Temporary(name)
        case ["address", variable]:
            return guards.Address(guards.Variable(*variable))
        case ["load", address, size, signed]:
            return guards.Load(_expression(address), size, signed)
        case ["wrap", operand, bits, signed]:
            return guards.Wrap(_expression(operand), bits, signed)
    operator = known("operator", tree[0], guards.Operator)
    return guards.Operation(operator, tuple(map(_expression, tree[1:])))


def _nest(levels: list[Any]) -> tuple[guards.Counter, ...]:
    return tuple(guards.Counter(name, _expression(trips)) for name, trips in levels)


def _claim(record: list[Any]) -> guards.Claim:
    nest, when, low, high, owner, writes = record
    return guards.Claim(
        _nest(nest),
        _expression(when),
        _expression(low),
        _expression(high),
        _expression(owner) if owner else None,
        writes,
    )


def _step(record: list[Any]) -> guards.Step:
    match record:
        case ["let", name, value]:
            return guards.Let(name, _expression(value))
        case ["require", condition]:
            return guards.Require(_expression(condition))
        case ["scan", low, high, nest, when, value]:
            return guards.Scan(low, high, _nest(nest), _expression(when), _expression(value))
        case ["walk", length, cursor, *parts]:
            return guards.ListWalk(length, cursor, *map(_expression, parts))
        case ["disjoint", claims]:
            return guards.Disjoint(tuple(map(_claim, claims)))
    raise UnknownTagError("step", record[0])


def _scalar(record: dict[str, Any]) -> verdicts.Scalar:
    slots = tuple(
        verdicts.Slot(guards.Variable(*variable), offset, size, known("kind", kind, verdicts.Kind))
        for variable, offset, size, kind in record["slots"]
    )
    match record["role"]:
        case "induction":
            return verdicts.Induction(slots[0], _expression(record["step"]))
        case "private":
            return verdicts.Private(slots[0], record["keep_last"])
        case "last-written":
            return verdicts.LastWritten(slots, record["unwritten"])
        case "cursor":
            return verdicts.Cursor(slots[0])
        case "reduction":
            return verdicts.Reduction(slots[0], _combiner(record["operator"]))
        case "extremum":
            comparison = known("comparison", record["operator"], verdicts.Comparison)
            return verdicts.Extremum(slots[0], comparison, slots[1:], record["unwritten"])
    raise UnknownTagError("role", record["role"])


def _combiner(tag: verdicts.Combiner) -> verdicts.Combiner:
    return known("combiner", tag, verdicts.Combiner)


def _element(size: int, kind: verdicts.Kind, combiner: verdicts.Combiner) -> verdicts.Element:
    return verdicts.Element(size, known("kind", kind, verdicts.Kind), _combiner(combiner))


def _buffer(record: list[Any]) -> verdicts.Buffer:
    variable, pointer_offset, low, high, copy_in, element, redirected = record
    return verdicts.Buffer(
        guards.Variable(*variable),
        pointer_offset,
        _expression(low),
        _expression(high),
        copy_in,
        _element(*element) if element else None,
        redirected,
    )
