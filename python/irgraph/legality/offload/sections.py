"""Spells footprints and conditions as C in the user's names."""

import re

import islpy as isl

from irgraph.legality.nests.affine import bits
from irgraph.legality.nests.model import Nest
from irgraph.legality.nests.polynomials import Polynomial
from irgraph.legality.nests.sets import Sets
from irgraph.legality.nests.syntax import Element, Expression, Integer, Operation, Variable
from irgraph.legality.offload.footprints import Footprint, affine_value
from irgraph.legality.offload.plans import Direction, Transfer

_C_TYPES = {"8": "char", "16": "short", "32": "int", "64": "long long"}


def transfer(sets: Sets, admissible: isl.Set, footprint: Footprint) -> Transfer:
    nest, sent, fetched = sets.nest, footprint.sent, footprint.fetched
    steps = _first_subscript(nest, footprint.array)
    spellings = _spellings(nest)

    def subscript(corner: isl.Set) -> Polynomial:
        total = Polynomial()
        for dimension, step in enumerate(steps):
            index = corner.dim_min(dimension)
            if (value := affine_value(index, admissible)) is None:
                value = Polynomial.of(name := f"__x{len(spellings)}")
                text = isl.AstBuild.from_context(admissible).expr_from_pw_aff(index)
                spellings[name] = f"({_spelled(text, spellings)})"
            total += value * step
        return total

    first, last = subscript(footprint.touched.lexmin()), subscript(footprint.touched.lexmax())
    # A section of rows holds whole rows, whether or not the nest touches all of each.
    fills = _fills_rows(nest, footprint, len(steps))
    direction: Direction = "tofrom"
    if fetched.is_empty():
        direction = "to"
    elif sent.is_empty() and fills and footprint.is_whole(fetched):
        direction = "from"
    return Transfer(
        footprint.array,
        _plain(nest.inputs[nest.arrays[footprint.array].key].source.text),
        direction,
        _rendered(first, spellings),
        _rendered(last - first + 1, spellings),
        exact=fills
        and all(part.is_empty() or footprint.is_whole(part) for part in (sent, fetched)),
    )


def condition(sets: Sets, admissible: isl.Set) -> str:
    known = sets.in_range()
    simpler = admissible.gist(known).coalesce().compute_divs()
    return _spelled(isl.AstBuild.from_context(known).expr_from_set(simpler), _spellings(sets.nest))


def _first_subscript(nest: Nest, number: int) -> list[Polynomial]:
    """The model splits `a[i * n + j]` in two. This is the step of each part, here n and 1."""
    strides = nest.arrays[number].strides
    element = next(each for each, place in nest.places.items() if place.array == number)
    assert isinstance(element, Element)
    if len(strides) == len(element.strides) or not isinstance(element.strides[0], Integer):
        return [Polynomial.of(1)]
    unit = element.strides[0].value
    own = strides[: strides.index(Polynomial.of(unit)) + 1]
    return [stride.quotient((), unit) for stride in own]


def _fills_rows(nest: Nest, footprint: Footprint, outer: int) -> bool:
    array = nest.arrays[footprint.array]
    if footprint.block is None:
        return False
    size = Polynomial.of(bits(array.type) // 8)
    for first, last in footprint.block[outer:]:
        if first:
            return False
        size *= last + 1
    return size == array.strides[outer - 1]


def _rendered(value: Polynomial, spellings: dict[str, str]) -> str:
    return re.sub(r"^- ", "-", value.render(spellings))


def _spelled(expression: isl.AstExpr, spellings: dict[str, str]) -> str:
    text = re.sub(r"\b(min|max|floord)\(", r"__pcc_\1(", expression.to_C_str())
    return re.sub(r"\b__p\d+\b", lambda name: spellings[name[0]], text)


def _spellings(nest: Nest) -> dict[str, str]:
    return {name: _value(nest, expression) for name, expression in nest.parameters.items()}


def _value(nest: Nest, expression: Expression) -> str:
    if isinstance(expression, Integer):
        return str(expression.value)
    if isinstance(expression, Variable):
        return _plain(nest.inputs[expression.key].source.text)
    assert isinstance(expression, Operation), "a parameter is integer arithmetic on variables"
    kind, operands = expression.type, [_value(nest, each) for each in expression.operands]
    match expression.operator, operands:
        case "cast", [operand]:
            sign = "unsigned " if kind[0] == "u" else "signed " * (kind == "i8")
            return f"(({sign}{_C_TYPES[kind[1:]]}){operand})"
        case "rounded", [operand]:
            return operand
        case "?:", [test, then, otherwise]:
            return f"({test} ? {then} : {otherwise})"
        case operator, [operand]:
            return f"({operator}{operand})"
    return f"({f' {expression.operator} '.join(operands)})"


def _plain(text: str) -> str:
    text = re.sub(r" (\.|->) ", r"\1", text)
    return re.sub(r"(?<![\w)])\((\w+)\)(?=$|->|\.)", r"\1", text)
