"""Prints a register block: a rectangle of sums that stays in vectors while terms are added.

Each lane does the statement's operations in their order, and each sum gets its terms in theirs.
"""

from irgraph.emit.affine.statements import Names, StatementPrinter, c_type
from irgraph.legality.nests.affine import bits
from irgraph.legality.nests.polynomials import counter_name
from irgraph.legality.nests.products import Product, varies
from irgraph.legality.nests.schedules import Block
from irgraph.legality.nests.syntax import Expression, Integer, Operation, Real, parts


def vector_types(product: Product, block: Block) -> list[str]:
    kind = product.assignment.target.type
    return [
        f"typedef {c_type(kind)} __row __attribute__((__ext_vector_type__({block.width})));",
        "typedef __row __row_anywhere __attribute__((__may_alias__, __aligned__(1)));",
    ]


class RegisterBlock:
    """Works on the box that `__lon` and `__hin` bound, where every outer counter is declared."""

    def __init__(self, product: Product, block: Block, names: Names) -> None:
        self._product, self._block, self._nest = product, block, names.nest
        self._scalars = StatementPrinter(names)
        self._row, self._column, self._term = map(
            counter_name, (product.rows, product.columns, product.terms)
        )

    def _terms(self) -> str:
        term, tile = self._term, self._block.terms
        return f"for (__pcc_i64 {term} = __lo{tile}; {term} <= __hi{tile}; ++{term}) {{"

    def pack(self) -> list[str]:
        """Copies the factors that vary by column, so that the block reads them in order."""
        lines = ["#pragma clang loop unroll(disable)", self._terms()]
        for number, element in enumerate(self._product.packed):
            panel, place = self._panel(number), self._nest.places[element]
            step = self._nest.offset(place).coefficient(self._column).constant
            if step == bits(element.type) // 8:
                first = f"__pcc_i64 {self._column} = __lo{self._block.columns};"
                lines.append(f"{{ {first} {panel} = {self._load(element)}; }}")
                continue
            lines += [
                f"for (__pcc_i64 __lane = 0; __lane < {self._block.width}; ++__lane) {{",
                f"__pcc_i64 {self._column} = __lo{self._block.columns} + __lane;",
                f"(({c_type(element.type)}_anywhere *)&{panel})[__lane] =",
                f"{self._scalars.value(element)}; }}",
            ]
        return [*lines, "}"]

    def compute(self) -> list[str]:
        assignment, rows = self._product.assignment, range(self._block.height)

        def in_row(row: int, code: str) -> str:
            return f"{{ __pcc_i64 {self._row} = __lo{self._block.rows} + {row}; {code}; }}"

        def update(row: int) -> str:
            value = self._vector(assignment.value, f"__sum{row}", summed=assignment.operator != "=")
            code = in_row(row, f"__sum{row} {assignment.operator} {value}")
            return f"#line {assignment.position.line}\n{code}"

        sums = self._load(assignment.target)
        return [
            f"__pcc_i64 {self._column} = __lo{self._block.columns};",
            f"__row {', '.join(f'__sum{row}' for row in rows)};",
            *(in_row(row, f"__sum{row} = {sums}") for row in rows),
            "#pragma clang loop unroll(disable)",
            self._terms(),
            *map(update, rows),
            "}",
            *(in_row(row, f"{sums} = __sum{row}") for row in rows),
        ]

    def _panel(self, number: int) -> str:
        return f"__panels[{self._term} - __packed_from][{number}]"

    def _load(self, element: Expression) -> str:
        address = self._scalars.address(self._nest.places[element], element.type)
        return f"(*(__row_anywhere *){address})"

    def _vector(self, expression: Expression, sums: str, *, summed: bool) -> str:
        """If it is `summed`, clang may fuse a product with the sum, in a vector as in a scalar."""
        if expression == self._product.assignment.target:
            return sums
        if expression in self._product.packed:
            return self._panel(self._product.packed.index(expression))
        if not varies(self._nest, expression, self._product.columns) and not (
            summed and _may_fuse(expression)
        ):
            return f"((__row){self._scalars.value(expression)})"
        if not isinstance(expression, Operation):
            return self._load(expression)
        adds = expression.operator in "+-" and (summed or len(expression.operands) == 2)
        operands = [self._vector(each, sums, summed=adds) for each in expression.operands]
        return f"({f' {expression.operator} '.join([''] * (2 - len(operands)) + operands)})"


def _may_fuse(expression: Expression) -> bool:
    """Clang folds a product of literals before it could."""
    if all(isinstance(part, Operation | Integer | Real) for part in parts(expression)):
        return False
    match expression:
        case Operation(_, "+" | "-", (operand,)):
            return _may_fuse(operand)
    return isinstance(expression, Operation) and expression.operator == "*"
