"""Spells footprints and conditions as C in the user's names."""

import re
from collections.abc import Iterable

import islpy as isl

from irgraph.emit.affine.ranges import HELPERS, c_condition, c_text
from irgraph.legality.nests.model import Nest
from irgraph.legality.nests.polynomials import Polynomial
from irgraph.legality.nests.sets import Sets
from irgraph.legality.nests.syntax import Expression, Integer, Operation, Variable
from irgraph.legality.offload.footprints import (
    Direction,
    Footprint,
    affine_value,
    first_subscript,
    section_direction,
)
from irgraph.support.immutable import immutable

_C_TYPES = {"8": "char", "16": "short", "32": "int", "64": "long long"}


@immutable
class Transfer:
    """`variable[start:length]`, in C and the user's names, spans all that the nest touches there.

    It counts in the variable's first subscript, so in rows for `a[i][j]`. It may have gaps, such
    as a grid's border, which pcc's own code skips.
    """

    variable: str
    direction: Direction
    start: str
    length: str

    @property
    def section(self) -> str:
        return f"{self.variable}[{self.start}:{self.length}]"


def transfer(sets: Sets, admissible: isl.Set, footprint: Footprint) -> Transfer:
    nest = sets.nest
    steps = first_subscript(nest, footprint.array)
    spellings = _spellings(nest)

    def subscript(corner: isl.Set) -> Polynomial:
        total = Polynomial()
        for dimension, step in enumerate(steps):
            index = corner.dim_min(dimension)
            if (value := affine_value(index, admissible)) is None:
                value = Polynomial.of(name := f"__x{len(spellings)}")
                text = isl.AstBuild.from_context(admissible).expr_from_pw_aff(index)
                spellings[name] = f"({_spelled(c_text(text), spellings)})"
            total += value * step
        return total

    first, last = subscript(footprint.touched.lexmin()), subscript(footprint.touched.lexmax())
    return Transfer(
        _plain(nest.inputs[nest.arrays[footprint.array].key].source.text),
        section_direction(nest, footprint),
        _rendered(first, spellings),
        _rendered(last - first + 1, spellings),
    )


def condition(sets: Sets, admissible: isl.Set) -> str:
    return _spelled(c_condition(admissible, sets.in_range())[1:-1], _spellings(sets.nest))


def map_clauses(transfers: Iterable[Transfer]) -> tuple[str, ...]:
    """For people to read."""
    sections: dict[str, list[str]] = {"to": [], "from": [], "tofrom": []}
    for each in transfers:
        sections[each.direction].append(_readable(each))
    return tuple(f"map({way}: {', '.join(own)})" for way, own in sections.items() if own)


def _readable(transfer: Transfer) -> str:
    """What only an object's private fields could spell is left to the object's name."""
    section = transfer.section
    for name, helper in HELPERS.items():
        section = section.replace(f"{helper}(", f"{name}(")
    if "__pcc_" not in section:
        return section
    owner = re.search(r"\b(?!__)[^\W\d][\w.:]*(?:->[\w.]+)*", transfer.variable)
    return f"{owner[0] if owner else ''}[...]"


def _rendered(value: Polynomial, spellings: dict[str, str]) -> str:
    return re.sub(r"^- ", "-", value.render(spellings))


def _spelled(text: str, spellings: dict[str, str]) -> str:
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
