"""Prints a register block: a rectangle of sums that stays in vectors while terms are added.

Each lane does the statement's operations in their order, and each sum gets its terms in theirs.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from irgraph.emit.affine.statements import Names, StatementPrinter, c_type
from irgraph.legality.nests.affine import bits
from irgraph.legality.nests.polynomials import counter_name
from irgraph.legality.nests.products import Product, varies
from irgraph.legality.nests.schedules import Block, Phase
from irgraph.legality.nests.syntax import Element, Expression, Integer, Operation, Real, parts

_CACHE_LINE = 64


def vector_types(product: Product, block: Block) -> list[str]:
    kind = product.assignment.target.type
    return [
        f"typedef {c_type(kind)} __row __attribute__((__ext_vector_type__({block.width})));",
        "typedef __row __row_anywhere __attribute__((__may_alias__, __aligned__(1)));",
    ]


class Packing(NamedTuple):
    """`lines` copy the `elements`, for the box's stretch of that tile and of the terms.

    `record` points to the `__pcc_packing` that says what the copy holds.
    """

    record: str
    tile: int
    elements: Sequence[Element]
    lines: list[str]


class _Factors(StatementPrinter):
    """Reads some elements from their copies."""

    def __init__(self, names: Names, copies: Mapping[Expression, str]) -> None:
        super().__init__(names)
        self._copies = copies

    def value(self, expression: Expression) -> str:
        return self._copies.get(expression) or super().value(expression)


class RegisterBlock:
    """Works on the box that `__lon` and `__hin` bound, where every outer counter is declared.

    In a box that is too low or too narrow, the last row or column is repeated. That gives the same
    values again, and so raises no other floating-point flag.
    """

    def __init__(self, number: int, product: Product, phase: Phase, names: Names) -> None:
        assert phase.block
        self.product, self.block, self._nest = product, phase.block, names.nest
        self._most_terms = phase.tiles[self.block.terms].size
        self._row, self._column, self._term = map(
            counter_name, (product.rows, product.columns, product.terms)
        )
        elements = [each for each in parts(product.assignment.value) if isinstance(each, Element)]
        by_row = [each for each in dict.fromkeys(elements) if self._varies(each, product.rows)]
        self._row_panels = {
            each: f"__factors{number}_{index}"
            for index, each in enumerate(by_row)
            if not self._varies(each, product.columns) and self._is_scattered(each, self._term)
        }
        self._reads_whole_rows = any(
            each != product.assignment.target and self._varies(each, product.columns)
            for each in by_row
        )
        copies: dict[Expression, str] = {
            each: f"{name}[{self._term} - __band->__from][__place]"
            for each, name in self._row_panels.items()
        }
        self._scalars, self._factors = StatementPrinter(names), _Factors(names, copies)

    def _varies(self, expression: Expression, depth: int) -> bool:
        return varies(self._nest, expression, depth)

    def _is_scattered(self, element: Element, counter: str) -> bool:
        step = self._nest.offset(self._nest.places[element]).coefficient(counter).constant
        return step is None or abs(step) >= _CACHE_LINE

    def _is_full(self) -> str:
        return f"__hi{self.block.columns} - __lo{self.block.columns} == {self.block.width - 1}"

    def is_wide_enough(self) -> str:
        """A factor that is loaded straight from its array needs a whole vector of columns."""
        return self._is_full() if self._reads_whole_rows else "1"

    def row_panels(self) -> list[str]:
        return [
            f"{c_type(each.type)} {name}[{self._most_terms}][{self.block.height}];"
            for each, name in self._row_panels.items()
        ]

    def packings(self) -> list[Packing]:
        """Factors that vary by column are copied, and those by row whose terms lie far apart."""
        found = [Packing("__strip", self.block.columns, self.product.packed, self._pack_columns())]
        if self._row_panels:
            found.append(Packing("__band", self.block.rows, [*self._row_panels], self._pack_rows()))
        return found

    def _pack_columns(self) -> list[str]:
        lines = []
        for element in self.product.packed:
            panel, place = self._panel(element), self._nest.places[element]
            step = self._nest.offset(place).coefficient(self._column).constant
            one_lane = f"{self._lane(panel)} = {self._scalars.value(element)};"
            column = f"__pcc_i64 {self._column} = __lo{self.block.columns}"
            if step == bits(element.type) // 8:
                whole = f"{column}; {panel} = {self._load(element)};"
            else:  # clang unrolls this
                lanes = f"for (__pcc_i64 __lane = 0; __lane < {self.block.width}; ++__lane)"
                whole = f"{lanes} {{ {column} + __lane; {one_lane} }}"
            lines += [f"if ({self._is_full()}) {{", *self._for_terms([whole]), "} else"]
            lines += self._for_lanes(self._for_terms([one_lane]))
        return lines

    def _pack_rows(self) -> list[str]:
        copies = " ".join(
            f"{self._factors.value(each)} = {self._scalars.value(each)};"
            for each in self._row_panels
        )
        return self._for_terms([self._in_row(row, copies) for row in range(self.block.height)])

    def compute(self) -> list[str]:
        assignment, rows = self.product.assignment, range(self.block.height)

        def update(row: int) -> str:
            value = self._vector(assignment.value, f"__sum{row}", summed=assignment.operator != "=")
            code = self._in_row(row, f"__sum{row} {assignment.operator} {value};")
            return f"#line {assignment.position.line}\n{code}"

        def if_narrow(code: str) -> list[str]:
            each_row = self._for_places("__place", self._row, self.block.rows, len(rows), [code])
            return [f"if (!({self._is_full()}))", *self._for_lanes(each_row)]

        sums, one_sum = self._load(assignment.target), self._scalars.value(assignment.target)
        home, spare = f"({self._is_full()} ? &{sums} : __spare + __place)", "__spare[__place]"
        row_bytes = self.block.width * bits(assignment.target.type) // 8
        ahead = range(2 * row_bytes - 1, row_bytes, -_CACHE_LINE)  # the next block's sums
        return [
            f"__pcc_i64 {self._column} = __lo{self.block.columns};",
            f"__row __spare[{len(rows)}], {', '.join(f'__sum{row}' for row in rows)};",
            f"__row_anywhere {', '.join(f'*__home{row}' for row in rows)};",
            *if_narrow(f"{self._lane(spare)} = {one_sum};"),
            *(self._in_row(row, f"__sum{row} = *(__home{row} = {home});") for row in rows),
            *(f"__pcc_prefetch(__home{row}, {offset});" for row in rows for offset in ahead),
            *self._for_terms(list(map(update, rows))),
            *(f"*__home{row} = __sum{row};" for row in rows),
            *if_narrow(f"{one_sum} = {self._lane(spare)};"),
        ]

    def _in_row(self, row: int, code: str) -> str:
        value = f"__pcc_lesser(__lo{self.block.rows} + {row}, __hi{self.block.rows})"
        return f"{{ __pcc_i64 __place = {row}, {self._row} = {value}; {code} }}"

    def _for_terms(self, body: list[str]) -> list[str]:
        term, tile = self._term, self.block.terms
        return _loop(f"{term} = __lo{tile}; {term} <= __hi{tile}; ++{term}", body)

    def _for_lanes(self, body: list[str]) -> list[str]:
        return self._for_places("__lane", self._column, self.block.columns, self.block.width, body)

    @staticmethod
    def _for_places(place: str, counter: str, tile: int, count: int, body: list[str]) -> list[str]:
        value = f"__pcc_i64 {counter} = __pcc_lesser(__lo{tile} + {place}, __hi{tile});"
        return _loop(f"{place} = 0; {place} < {count}; ++{place}", [value, *body])

    def _lane(self, vector: str) -> str:
        return f"(({c_type(self.product.assignment.target.type)}_anywhere *)&{vector})[__lane]"

    def _panel(self, element: Expression) -> str:
        return f"__panel[{self._term} - __strip->__from][{self.product.packed.index(element)}]"

    def _load(self, element: Expression) -> str:
        address = self._scalars.address(self._nest.places[element], element.type)
        return f"(*(__row_anywhere *){address})"

    def _vector(self, expression: Expression, sums: str, *, summed: bool) -> str:
        """If it is `summed`, clang may fuse a product with the sum, in a vector as in a scalar."""
        if expression == self.product.assignment.target:
            return sums
        if expression in self.product.packed:
            return self._panel(expression)
        if not self._varies(expression, self.product.columns) and not (
            summed and _may_fuse(expression)
        ):
            return f"((__row){self._factors.value(expression)})"
        if not isinstance(expression, Operation):
            return self._load(expression)
        adds = expression.operator in "+-" and (summed or len(expression.operands) == 2)
        operands = [self._vector(each, sums, summed=adds) for each in expression.operands]
        return f"({f' {expression.operator} '.join([''] * (2 - len(operands)) + operands)})"


def _loop(head: str, body: list[str]) -> list[str]:
    """In C89 a `for` opens no scope."""
    pragma = "#pragma clang loop vectorize(disable) interleave_count(1) unroll(disable)"
    return ["{", pragma, f"for (__pcc_i64 {head}) {{", *body, "} }"]


def _may_fuse(expression: Expression) -> bool:
    """Clang folds a product of literals before it could."""
    if all(isinstance(part, Operation | Integer | Real) for part in parts(expression)):
        return False
    match expression:
        case Operation(_, "+" | "-", (operand,)):
            return _may_fuse(operand)
    return isinstance(expression, Operation) and expression.operator == "*"
