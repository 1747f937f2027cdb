"""Reads the records of passes/Legality into verdicts. A tag that it does not know is an error."""

import os
from collections.abc import Iterable
from typing import Any

from irgraph.facts import guards, verdicts
from irgraph.facts.tags import UnknownTagError, known


def read_verdicts(records: Iterable[dict[str, Any]]) -> tuple[verdicts.Verdict, ...]:
    """The records may come from the extension module, or from JSON that a plugin wrote."""
    return tuple(map(read_verdict, records))


def read_verdict(record: dict[str, Any]) -> verdicts.Verdict:
    return verdicts.Verdict(
        function=record["function"],
        position=read_position(*record["position"]),
        status=known("status", record["status"], verdicts.Status),
        threading=_threading(record["threading"]) if "threading" in record else None,
        obstacle=read_obstacle(*record["obstacle"]) if "obstacle" in record else None,
        shape=_shape(**record["shape"]),
        isolated=tuple(
            verdicts.Isolated(guards.Variable(*variable), tuple(offsets))
            for variable, offsets in record.get("isolated", ())
        ),
        pipeline=_pipeline(**record["pipeline"]) if "pipeline" in record else None,
    )


def _pipeline(
    rows: dict[str, Any], columns: list[Any], lag: int, repeats: bool
) -> verdicts.Pipeline:
    return verdicts.Pipeline(read_verdict(rows), read_position(*columns), lag, repeats)


def _shape(called_from: Iterable[Any] = (), **rest: Any) -> verdicts.Shape:
    known("span", rest.get("too_small", "entry"), verdicts.Span)
    return verdicts.Shape(**rest, called_from=tuple(tuple(map(tuple, way)) for way in called_from))


def read_position(file: str, line: int, column: int) -> verdicts.Position:
    return verdicts.Position(os.fsdecode(bytes.fromhex(file)), line, column)


def read_obstacle(code: str, subject: str, places: list[Any]) -> verdicts.Obstacle:
    return verdicts.Obstacle(code, subject, tuple(read_position(*place) for place in places))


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
        columns=_expression(record["columns"]) if "columns" in record else None,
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
    nest, when, low, high, owner, writes, *values = record
    return guards.Claim(
        _nest(nest),
        _expression(when),
        _expression(low),
        _expression(high),
        _expression(owner) if owner else None,
        writes,
        tuple(guards.Let(name, _expression(value)) for name, value in values),
    )


def _step(record: list[Any]) -> guards.Step:
    match record:
        case ["let", name, value]:
            return guards.Let(name, _expression(value))
        case ["require", condition, *failure]:
            return guards.Require(_expression(condition), *failure)
        case ["scan", low, high, nest, when, value]:
            return guards.Scan(low, high, _nest(nest), _expression(when), _expression(value))
        case ["walk", length, cursor, *parts]:
            return guards.ListWalk(length, cursor, *map(_expression, parts))
        case ["disjoint", claims, *failure]:
            return guards.Disjoint(tuple(map(_claim, claims)), *failure)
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
    variable, pointer_offset, low, high, copy_in, element, redirected, escapes, context = record
    return verdicts.Buffer(
        guards.Variable(*variable),
        pointer_offset,
        _expression(low),
        _expression(high),
        copy_in,
        _element(*element) if element else None,
        redirected,
        escapes,
        context,
    )
