"""Prints a nest's statements with the source's operations, in the source's order and types."""

import re
from collections.abc import Mapping, Sequence

from irgraph.legality.nests import syntax
from irgraph.legality.nests.affine import bits
from irgraph.legality.nests.model import Array, Nest, Place
from irgraph.legality.nests.polynomials import counter_name

ROOTS = ("sqrt", "sqrtf")
_NEGATIVE = "__negative"


def c_type(kind: str) -> str:
    return f"__pcc_{kind}"


def outer_name(depth: int) -> str:
    """The counter of a serial loop around a phase."""
    return f"__o{depth}"


def tile_names(count: int) -> list[str]:
    """The first and the last value of each of that many tiles."""
    return [f"__{end}{number}" for number in range(count) for end in ("lo", "hi")]


class Names:
    """What generated code calls a nest's values. Each name is reserved, so no macro is in the way.

    The inputs travel in one structure, to which `__in` points.
    """

    def __init__(self, nest: Nest, prefix: str) -> None:
        self.nest = nest
        self.prefix = prefix
        self.structure = f"{prefix}_inputs"
        keys = dict.fromkeys([*nest.inputs, *(array.key for array in nest.arrays)])
        self.fields = {key: f"__v{number}" for number, key in enumerate(keys)}
        self._arrays = {array.key for array in nest.arrays}

    def is_held(self, array: Array) -> bool:
        """Whether the structure holds this scalar itself, and not its address."""
        given = self.nest.inputs.get(array.key)
        return not array.strides and (given is None or given.source.private)

    def field_type(self, key: str) -> str:
        array = next((each for each in self.nest.arrays if each.key == key), None)
        if array is None:
            return c_type(self.nest.inputs[key].source.type)
        return c_type(array.type if self.is_held(array) else "pointer")

    def base(self, number: int) -> str:
        array = self.nest.arrays[number]
        field = f"__in->{self.fields[array.key]}"
        return f"(__pcc_pointer)&{field}" if self.is_held(array) else field

    def loads(self, code: list[str]) -> list[str]:
        """The code, after declarations of the inputs, parameters and counters that it names."""
        types = {self.fields[key]: self.field_type(key) for key in self.fields}
        used = dict.fromkeys(re.findall(r"(?<!>)\b__[vpo]\d+\b", "\n".join(code)))
        return [*(f"{types.get(n, '__pcc_i64')} {n} = __in->{n};" for n in used), *code]


def with_roots(body: list[str]) -> list[str]:
    """A function's body, with what the square roots in it need."""
    if not any(_NEGATIVE in line for line in body):
        return body
    return [f"int {_NEGATIVE} = 0;", *body, f"__pcc_end_roots({_NEGATIVE});"]


class StatementPrinter:
    """Array number n is at `__an`. `cells` has the lvalues of scalars that are not in memory."""

    def __init__(self, names: Names, cells: Mapping[int, str] | None = None) -> None:
        self._names = names
        self._cells = cells or {}
        self._own: dict[syntax.Variable, str] = {}

    def lines(self, nodes: Sequence[syntax.Node]) -> list[str]:
        """Each statement is on its own line of the source, for debuggers."""
        return [line for node in nodes for line in self._node(node)]

    def _node(self, node: syntax.Node) -> list[str]:
        match node:
            case syntax.Declare(variable):
                name = self._own.setdefault(variable, f"__own{len(self._own)}")
                return [f"{c_type(variable.type)} {name};"]
            case syntax.Assign(operator, target, value, position):
                return [
                    f"#line {position.line}\n{self.value(target)} {operator} {self.value(value)};"
                ]
        assert isinstance(node, syntax.If), "a statement holds no loop"
        test = f"#line {node.position.line}\nif ({self.value(node.condition)}) {{"
        return [test, *self.lines(node.then), "} else {", *self.lines(node.otherwise), "}"]

    def address(self, place: Place, kind: str) -> str:
        array = self._names.nest.arrays[place.array]
        steps = list(zip(place.indices, array.strides, strict=True))
        # Only with a typed subscript does clang see that `a[j - 1]` is what it has just stored.
        last = steps.pop()[0] if steps and steps[-1][1].constant == bits(kind) // 8 else 0
        offsets = [f"({index}) * ({stride})" for index, stride in steps]
        base = f"__a{place.array}"
        if array.table:
            base = f"*(__pcc_pointer_anywhere *)({base} + {offsets.pop(0)})"
        return f"(({c_type(kind)}_anywhere *)({base} + ({' + '.join(offsets) or 0})) + ({last}))"

    def value(self, expression: syntax.Expression) -> str:
        kind = c_type(expression.type)
        match expression:
            case syntax.Integer(_, number):
                return f"(({kind}){number % (1 << 64)}UL)"
            case syntax.Real(_, digits):
                return f"(({kind}){digits})"
            case syntax.Counter(_, depth):
                return f"(({kind}){counter_name(depth)})"
            case syntax.Operation():
                return self._operation(expression)
            case syntax.Variable() if expression in self._own:
                return self._own[expression]
            case syntax.Variable(_, key) if expression not in self._names.nest.places:
                return self._names.fields[key]
        assert isinstance(expression, syntax.Variable | syntax.Element)
        place = self._names.nest.places[expression]
        return self._cells.get(place.array) or f"(*{self.address(place, expression.type)})"

    def _operation(self, operation: syntax.Operation) -> str:
        kind, operands = c_type(operation.type), list(map(self.value, operation.operands))
        match operation.operator, operands:
            case "call", [operand] if operation.callee in ROOTS:
                return f"__pcc_root_{operation.type}({operand}, &{_NEGATIVE})"
            case "call", _:
                return f"__builtin_{operation.callee}({', '.join(operands)})"
            case "cast", [operand]:
                return f"(({kind}){operand})"
            case "rounded", [operand] if operation.type[0] == "f":
                return f"__pcc_opaque_{operation.type}({operand})"
            case "rounded", [operand]:
                return f"(({kind})__pcc_opaque_integer({operand}))"
            case "?:", [condition, then, otherwise]:
                return f"({condition} ? {then} : {otherwise})"
            case operator, [operand]:
                return f"({operator}{operand})"
        return f"({f' {operation.operator} '.join(operands)})"
