"""A nest as the Clang plugin writes it: loops, assignments and fully typed expressions.

Types are spelled `i8` to `u64`, `f32` and `f64`. A truth value is an `i32`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from irgraph.facts.sites import decoded, position_of
from irgraph.facts.tags import UnknownTagError, known
from irgraph.facts.verdicts import Position
from irgraph.support.immutable import immutable

_Operator = Literal[
    "+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "~", "<", "<=", ">", ">=", "==", "!=",
    "&&", "||", "!", "!!", "?:", "cast", "rounded",
]  # fmt: skip
_Assignment = Literal["=", "+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "&=", "|=", "^="]


class UnsupportedNestError(Exception):
    """The nest is outside what can be restructured. It may still be threaded as it stands."""


@immutable
class Integer:
    type: str
    value: int


@immutable
class Real:
    type: str
    digits: str  # hexadecimal, so exact


@immutable
class Variable:
    type: str
    key: str


@immutable
class Counter:
    """Stands for the variable of an enclosing loop. The outermost has depth 0."""

    type: str
    depth: int


@immutable
class Element:
    """`strides` are in bytes, and a field counts as an index with stride 1.

    In a `table` the first index picks a pointer, and the others count from that.
    """

    type: str
    array: str
    indices: tuple["Expression", ...]
    strides: tuple["Expression", ...]
    table: bool


@immutable
class Operation:
    """One of C's operators, `cast`, `call`, or `rounded`: a value that was stored or passed."""

    type: str
    operator: str
    operands: tuple["Expression", ...]
    callee: str = ""


Expression = Integer | Real | Variable | Counter | Element | Operation


@immutable
class Assign:
    operator: str
    target: Expression
    value: Expression
    position: Position


@immutable
class Declare:
    variable: Variable


@immutable
class If:
    condition: Expression
    then: tuple["Node", ...]
    otherwise: tuple["Node", ...]
    position: Position


@immutable
class For:
    """`dead` has the locals that it assigns and whose last values nothing reads."""

    begin: int  # its offset in the file
    counter: Variable | Counter
    start: Expression
    condition: Expression
    step: int
    body: tuple["Node", ...]
    dead: frozenset[str]
    declares_counter: bool = False


Node = Assign | Declare | If | For


class Source(NamedTuple):
    """How to get a variable's value, or an array's address, in front of the nest.

    Nothing can point to a `private` one. Any other changes only if the nest writes one of the
    lvalues in `holders`. Evaluating `text` dereferences the pointers in `followed`.
    """

    text: str
    type: str
    private: bool
    holders: tuple[str, ...]
    followed: tuple[str, ...]


class Tree(NamedTuple):
    """`lines` hold its operations. With `signed_wraps`, overflow is defined."""

    loops: tuple[For, ...]
    sources: Mapping[str, Source]
    lines: frozenset[tuple[str, int]]
    vector_bytes: int
    signed_wraps: bool


def read_trees(record: Mapping[str, Any]) -> dict[int, Tree]:
    """A tree for each counted loop of the record that has only counted loops in it, by offset."""
    sources = {
        key: Source(
            decoded(each["text"]),
            each["type"],
            each["private"],
            tuple(map(decoded, each["holders"])),
            tuple(map(decoded, each["followed"])),
        )
        for key, each in record["variables"].items()
    }
    lines = frozenset((decoded(file), line) for file, line in record["lines"])
    reader = _Reader(sources)
    reader.nodes([record["tree"]])
    return {
        loop.begin: Tree((loop,), sources, lines, record["vector_bytes"], record["signed_wraps"])
        for loop in reader.loops
    }


def _expression(record: list[Any]) -> Expression:
    match record:
        case ["integer", kind, digits]:
            return Integer(kind, int(digits))
        case ["real", kind, digits]:
            return Real(kind, digits)
        case ["variable", kind, key]:
            return Variable(kind, key)
        case ["element", kind, array, subscripts, table]:
            indices, strides = (
                tuple(map(_expression, side)) for side in zip(*subscripts, strict=True)
            )
            return Element(kind, array, indices, strides, table)
        case ["call", kind, name, operands]:
            return Operation(kind, "call", tuple(map(_expression, operands)), name)
        case ["operation", kind, operator, operands]:
            known("operator", operator, _Operator)
            return Operation(kind, operator, tuple(map(_expression, operands)))
    raise UnknownTagError("expression", record[0])


class _Reader:
    def __init__(self, sources: Mapping[str, Source]) -> None:
        self._sources = sources
        self.loops: list[For] = []

    def nodes(self, records: list[Any]) -> tuple[Node, ...] | None:
        found = [self._node(record) for record in records]
        return None if None in found else tuple(filter(None, found))

    def _node(self, record: list[Any]) -> Node | None:
        match record:
            case ["assign", operator, target, value, place]:
                known("assignment", operator, _Assignment)
                return Assign(operator, _expression(target), _expression(value), position_of(place))
            case ["declare", key]:
                return Declare(Variable(self._sources[key].type, key))
            case ["if", condition, first, second, place]:
                then, otherwise = self.nodes(first), self.nodes(second)
                if then is None or otherwise is None:
                    return None
                return If(_expression(condition), then, otherwise, position_of(place))
            case ["for", *parts]:
                return self._loop(*parts)
        raise UnknownTagError("statement", record[0])

    def _loop(self, begin: int, *parts: Any) -> For | None:
        first, condition, increment, inside, dead, stands_alone = parts
        body, advance = self.nodes(inside), self._node(increment)
        match self.nodes(first):
            case (Declare(), Assign("=", Variable() as counter, start)) if first[0][1] == (
                counter.key
            ):
                declares = True
            case (Assign("=", Variable() as counter, start),):
                declares = False
            case _:
                return None
        step = _step(advance, counter)
        if body is None or not step or counter.key not in dead or counter.type[0] == "f":
            return None
        if counter in assigned(body) or not self._sources[counter.key].private:
            return None
        test = _expression(condition)
        loop = For(begin, counter, start, test, step, body, frozenset(dead), declares)
        if stands_alone:
            self.loops.append(loop)
        return loop


def _step(advance: Node | None, counter: Variable) -> int:
    match advance:
        case Assign("=", target, Operation(_, "+" | "-" as sign, (first, amount))) if (
            first == counter == target
        ):
            pass
        case Assign("+=" | "-=" as sign, target, amount) if target == counter:
            pass
        case _:
            return 0
    while isinstance(amount, Operation) and amount.operator == "cast" and amount.type[0] != "f":
        amount = amount.operands[0]
    if not isinstance(amount, Integer) or not 0 < amount.value < 128:
        return 0
    return amount.value if sign[0] == "+" else -amount.value


def descendants(nodes: Iterable[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        if isinstance(node, If):
            yield from descendants((*node.then, *node.otherwise))
        elif isinstance(node, For):
            yield from descendants(node.body)


def parts(expression: Expression) -> Iterator[Expression]:
    """The expression and all that is in it."""
    pending = [expression]
    while pending:
        yield (part := pending.pop())
        if isinstance(part, Operation):
            pending += part.operands[::-1]
        elif isinstance(part, Element):
            pending += (*part.indices, *part.strides)[::-1]


def expressions(nodes: Iterable[Node]) -> Iterator[Expression]:
    """Every expression and part of one, at any depth."""
    for node in descendants(nodes):
        match node:
            case Assign(_, target, value):
                yield from (*parts(target), *parts(value))
            case If(condition):
                yield from parts(condition)
            case For(_, _, start, condition):
                yield from (*parts(start), *parts(condition))


def assigned(nodes: Iterable[Node]) -> list[Expression]:
    """The target of each assignment, and the counter of each loop."""
    return [
        node.target if isinstance(node, Assign) else node.counter
        for node in descendants(nodes)
        if isinstance(node, Assign | For)
    ]


def may_raise_flags(part: Expression) -> bool:
    """Whether it is an operation that takes or gives a floating-point number."""
    return isinstance(part, Operation) and any(it.type[0] == "f" for it in (part, *part.operands))


def has_loop(nodes: Iterable[Node]) -> bool:
    return any(isinstance(node, For) for node in descendants(nodes))


def with_children(node: Node, change: Callable[[tuple[Node, ...]], tuple[Node, ...]]) -> Node:
    if isinstance(node, If):
        return replace(node, then=change(node.then), otherwise=change(node.otherwise))
    return replace(node, body=change(node.body)) if isinstance(node, For) else node


def substitute(nodes: Iterable[Node], old: Variable | Counter, new: Expression) -> tuple[Node, ...]:
    def within(part: Expression) -> Expression:
        if isinstance(part, Element):
            indices = tuple(map(within, part.indices))
            return Element(part.type, part.array, indices, part.strides, part.table)
        if isinstance(part, Operation):
            operands = tuple(map(within, part.operands))
            return Operation(part.type, part.operator, operands, part.callee)
        return new if part == old else part

    def changed(node: Node) -> Node:
        node = with_children(node, lambda inner: substitute(inner, old, new))
        match node:
            case Assign(_, target, value):
                return replace(node, target=within(target), value=within(value))
            case If(condition):
                return replace(node, condition=within(condition))
            case For(_, _, start, condition):
                return replace(node, start=within(start), condition=within(condition))
        return node

    return tuple(map(changed, nodes))
