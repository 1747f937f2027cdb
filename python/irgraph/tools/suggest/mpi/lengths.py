"""How many elements of an array are in use, as an expression and as a rough number."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from math import nan

from irgraph.tools.suggest.mpi.blocks import Statement, Who
from irgraph.tools.suggest.mpi.flow import NAME, RANK, SIZE, Flow
from irgraph.tools.suggest.mpi.variables import Access, Use, Variable, arguments, is_zero

_RANKS = 4  # that estimates assume
_UNKNOWN = 840.0
_LOOP = re.compile(rb"[^;]*?(\w+) ?= ?([^;,]+)[^;]*; ?\1 ?(<=?|!=) ?([^;&]+);.*")
# Casts, suffixes, and the one element of a remainder.
_NOISE = re.compile(
    rb"\+ ?\([^()]*<[^()]*\)|\((int|long|unsigned|size_t|double)\)|(?<=\d)[uUlL]+\b"
)


def bounds(flow: Flow, loop: Statement) -> tuple[bytes, bytes, bytes] | None:
    """A counting loop's variable, its first value, and how often it goes round."""
    found = _LOOP.fullmatch(flow.text(loop.head)) if loop.keyword == b"for" else None
    if not found:
        return None
    first, last = found[2].strip(), found[4].strip()
    if first == b"1" and found[3] == b"<=":
        return found[1], first, last
    count = last if is_zero(first) else last.removeprefix(first + b" + ")
    if count == last and not is_zero(first):
        count = b"%b - %b" % (last, grouped(first))
    return found[1], first, count + b" + 1" * (found[3] == b"<=")


def grouped(expression: bytes) -> bytes:
    bare = re.sub(rb"\([^()]*\)|\[[^]]*\]", b"", expression)
    return b"(%b)" % expression if re.search(rb"[-+/?%]", bare) else expression


def product(factors: Sequence[bytes]) -> bytes:
    return (
        b" * ".join(map(grouped, factors) if len(factors) > 1 else factors) if all(factors) else b""
    )


def is_share(flow: Flow, expression: bytes, at: int) -> bool:
    """Whether it depends on the number of ranks."""
    roles = flow.program.roles
    return any(
        each in flow.shares or roles.get(each) == SIZE for each in flow.named(expression, at)
    )


def swept(flow: Flow, use: Use) -> tuple[bytes, bytes]:
    """The first row and the number of elements that the loops around a use go through."""
    variable = use.variable
    indices = NAME.findall(re.sub(rb"\[.*\]", b"", use.subscript.partition(b", ")[0]))
    loops = [each for loop in reversed(use.statement.loops()) if (each := bounds(flow, loop))]
    loops = [each for each in loops if each[0] in indices]
    if loops:
        first = b"" if is_zero(loops[0][1]) or loops[0][1] == b"1" else loops[0][1]
        counts = [each[2].removesuffix(b" - 1") if each[1] == b"1" else each[2] for each in loops]
        return first, product([*counts, *variable.extents[1:]])
    name, opener, position = use.call
    if not name or use.subscript:
        return b"", b""
    given = arguments(flow.outline, opener)
    callee = flow.program.flows.get(name)
    if callee and callee is not flow and position < len(parameters := callee.parameters()):
        values = {each.name: grouped(value) for each, value in zip(parameters, given, strict=False)}
        for inner in callee.select(parameters[position], Who.ALL, Access.READ, Access.WRITE):
            first, count = swept(callee, inner) if inner.subscript else (b"", b"")
            named = callee.named(count, inner.at)
            if count and not first and all(it.name in values or it.is_global for it in named):
                return b"", NAME.sub(lambda found: values.get(found[0], found[0]), count)
    shares = (each.removesuffix(b" - 1") for each in given if is_share(flow, each, use.at))
    return b"", product([next(shares, b""), *variable.extents[1:]])


def length(flow: Flow, variable: Variable, who: Who = Who.ALL) -> bytes:
    """The elements in use. A fixed array may have room for more than a rank's share."""
    if (variable, who) not in flow.lengths:
        flow.lengths[variable, who] = _length(flow, variable, who)
    return flow.lengths[variable, who]


def _length(flow: Flow, variable: Variable, who: Who) -> bytes:
    if not variable.depth or (variable.uses and flow.is_result(variable)):
        return b"1"
    extent = product(variable.extents)
    uses = flow.select(variable, who, Access.READ, Access.WRITE, Access.BLANK)
    at = uses[0].at if uses else variable.declaration.at + 1
    if variable.type == b"char" or (is_share(flow, extent, at) and b"+" not in extent):
        return extent
    counts = {count: use.at for use in uses if _is_fixed(flow, count := swept(flow, use)[1], use)}
    if not counts:
        return extent
    longest = max(counts, key=lambda count: _estimate(flow, count, counts[count]))
    # A loop that stops just short, as over neighbouring pairs, says nothing of the length.
    is_whole = (
        0.7 < _estimate(flow, longest, counts[longest]) / (_estimate(flow, extent, at) or nan) <= 1
    )
    return extent if is_whole and b" - " in longest and not is_share(flow, longest, at) else longest


def _is_fixed(flow: Flow, count: bytes, use: Use) -> bool:
    """Whether it counts elements, and does so outside the use's loops too."""
    indices = {each[0] for loop in use.statement.loops() if (each := bounds(flow, loop))}
    # The root copying its own share into an array says nothing of the array's length.
    is_copy = (
        use.who is Who.ROOT
        and re.fullmatch(rb"\w+\[\w+\]", use.value)
        and all(use.variable.extents)
    )
    is_fixed = indices.isdisjoint(NAME.findall(count)) and b"sizeof" not in count
    return bool(count) and is_fixed and not is_copy


def ratio(flow: Flow, one: Variable, other: Variable, at: int) -> float:
    """Of their lengths. It is near `_RANKS` if the other is a rank's share, and NaN if unknown."""
    lengths = [_estimate(flow, length(flow, each), at) for each in (one, other)]
    return lengths[0] / lengths[1] if lengths[1] else nan


def is_split(flow: Flow, whole: Variable, part: Variable, at: int) -> bool:
    return bool(whole.depth) and _RANKS * 0.6 < ratio(flow, whole, part, at) < _RANKS * 1.4


def _estimate(flow: Flow, expression: bytes, at: int) -> float:
    def value(node: ast.AST) -> float:
        match node:
            case ast.Constant(int(number) | float(number)):
                return float(number)
            case ast.Name(name) | ast.Subscript(ast.Name(name)):
                return _value_of(flow, name.encode(), at)
            case ast.BinOp(left, ast.Mult(), right):
                return value(left) * value(right)
            case ast.BinOp(left, ast.Div(), right):
                return value(left) / value(right)
            case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
                return value(left) + value(right) * (1 if isinstance(sign, ast.Add) else -1)
        return nan

    if expression not in flow.estimates:
        flow.estimates[expression] = nan  # for a value that depends on itself
        with suppress(SyntaxError, ValueError, ArithmeticError, RecursionError):
            tree = ast.parse(_NOISE.sub(b"", expression).strip(), mode="eval")
            flow.estimates[expression] = value(tree.body)
    return flow.estimates[expression]


def _value_of(flow: Flow, name: bytes, at: int) -> float:
    variable = flow.program.variables.named(name, at)
    if variable is None:
        macro = re.search(
            rb"define[ \t]+%b[ \t]+((?:(?!/[/*]).)*)" % name, flow.program.document.text
        )
        return _estimate(flow, macro[1], at) if macro else _UNKNOWN
    if role := flow.program.roles.get(variable):
        return {RANK: 1, SIZE: _RANKS}[role]
    values = [use.value for use in flow.writes(variable) if use.operator == b"="]
    found = _estimate(flow, next(iter(values), variable.initial), at)
    is_local = variable in flow.shares or variable.sounds_local
    return found if found > 0 else _UNKNOWN / (_RANKS if is_local else 1)
