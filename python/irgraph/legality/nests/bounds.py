"""Which values a loop's counter takes."""

from irgraph.legality.nests.affine import AffineReader
from irgraph.legality.nests.model import Level
from irgraph.legality.nests.polynomials import Polynomial, counter_name
from irgraph.legality.nests.syntax import Expression, For, Operation, UnsupportedNestError


def count_loop(loop: For, affine: AffineReader) -> tuple[Level, str, str]:
    """The loop, and formulas for where its condition is tested and where its body runs."""
    name = counter_name(affine.depth)
    counter, start = Polynomial.of(name), affine.linear(loop.start)
    reached = f"{(counter - start) * loop.step} >= 0"
    if abs(loop.step) > 1:
        reached += f" and ({counter - start}) mod {abs(loop.step)} = 0"

    # The condition says where it is tested, and only there need its values fit their types.
    outside = affine.depth, affine.where
    earlier = dict(affine.obligations)
    margins = _margins(loop, loop.condition, affine, name)
    affine.obligations = earlier
    inside = " and ".join([reached, *(f"{each} >= 0" for each in margins)])
    before = (each - each.coefficient(name) * loop.step for each in margins)
    went_on = " and ".join(f"{each} >= 0" for each in before)
    tested = f"{reached} and ({counter} = {start} or ({went_on}))"
    affine.depth, affine.where = outside[0] + 1, f"{outside[1]} and {tested}"
    _margins(loop, loop.condition, affine, name)
    if affine.wraps(loop.counter.type):
        affine.where = f"{outside[1]} and {inside}"
        affine.must_fit(counter + loop.step, loop.counter.type)
    affine.depth, affine.where = outside

    ends = [each for each in margins if each.coefficient(name)]
    if not ends:
        raise UnsupportedNestError("a loop's condition does not bound its counter")
    rest = ends[0] - ends[0].coefficient(name) * counter
    low, high = (start, rest) if loop.step > 0 else (rest * -1, start)
    return Level(loop.begin, loop.step, low, high), tested, inside


def _margins(loop: For, condition: Expression, affine: AffineReader, name: str) -> list[Polynomial]:
    """The loop goes on while none of these is negative, and none of them grows."""
    match condition:
        case Operation(_, "&&", sides):
            return [each for side in sides for each in _margins(loop, side, affine, name)]
        case Operation(_, "<" | "<=" | ">" | ">=" | "!=" as operator, (left, right)):
            gap = affine.linear(right) - affine.linear(left)
        case _:
            raise UnsupportedNestError("a loop's condition is not a comparison")
    change = (gap.coefficient(name).constant or 0) * loop.step
    if operator[0] == ">" or (operator == "!=" and change > 0):
        gap, change = gap * -1, -change
    if operator == "!=":
        affine.forbid(f"{gap} < 0")
    if change > 0 or (operator == "!=" and change != -1):
        raise UnsupportedNestError("a loop may step past its bound")
    return [gap if operator in ("<=", ">=") else gap - 1]
