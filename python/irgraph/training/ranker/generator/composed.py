"""Families whose nests are put together at random, to fill the gaps between the written ones."""

from collections.abc import Sequence
from dataclasses import dataclass

from irgraph.training.ranker.generator.draft import Array, Draft, Length, Sketch, varied


@dataclass(frozen=True, slots=True)
class _Axis:
    counter: str
    length: Length
    header: str


def _axes(d: Draft, count: int) -> tuple[list[_Axis], dict[str, int]]:
    """Loops from 1 on, outermost first, and the sizes that stay small."""
    axes, sizes = [], d.random.sample("nmk", count)
    fixed = {d.random.choice(sizes): d.between(3, 24)} if d.random.random() < 0.35 else {}
    for counter, size in zip("ijl", sizes, strict=False):
        axes.append(_Axis(counter, size, d.loop(counter, size, 1)))
    if not fixed and d.random.random() < 0.25:
        outer = d.random.choice(axes[:-1])
        ends = d.random.choice(((outer.counter, 1), (outer.length, outer.counter)))
        axes[-1] = _Axis(axes[-1].counter, outer.length, d.loop(axes[-1].counter, *ends))
    if d.random.random() < 0.15:
        width = d.between(3, 7)
        axes.append(_Axis("p", width, d.loop("p", width, 1)))
    return axes, fixed


def _shuffled(d: Draft, axes: Sequence[_Axis], chance: float) -> list[_Axis]:
    return d.random.sample(axes, len(axes)) if d.random.random() < chance else list(axes)


def _cell(array: Array, axes: Sequence[_Axis], behind: _Axis | None = None) -> str:
    return array[tuple(each.counter + " - 1" * (each is behind) for each in axes)]


def _over(d: Draft, name: str, axes: Sequence[_Axis]) -> Array:
    return d.array(name, *(each.length for each in axes))


def _operand(d: Draft, name: str, axes: Sequence[_Axis], whole: float) -> str:
    """An input that follows all the axes with the probability `whole`, or else all but one."""
    left_out = None if d.random.random() < whole else d.random.choice(axes)
    own = _shuffled(d, [each for each in axes if each is not left_out], 0.3)
    return _cell(_over(d, name, own), own, d.random.choice([None, *own]))


def _value(d: Draft, axes: Sequence[_Axis], whole: float) -> str:
    x, y = _operand(d, "b", axes, whole), _operand(d, "c", axes, whole / 2)
    if d.random.random() < 0.3:
        d.cycles += 1
        return f"{x} * {y}"
    return " + ".join(d.mix(x, y) for _ in range(d.between(1, 2)))


def _sketch(d: Draft, lines: Sequence[str], axes: Sequence[_Axis], fixed: dict[str, int]) -> Sketch:
    reach = d.random.choice((1, 1, 1, 3))
    return Sketch("\n".join(lines), tuple(each.length for each in axes), fixed, reach)


@varied(turns=4)
def composed_map(d: Draft) -> Sketch:
    axes, fixed = _axes(d, d.random.choice((2, 2, 3)))
    own = _shuffled(d, axes, 0.4)
    update = d.store(_cell(_over(d, "a", own), own), _value(d, axes, 0.7))
    return _sketch(d, [*(each.header for each in axes), update], axes, fixed)


@varied(turns=5)
def composed_total(d: Draft) -> Sketch:
    axes, fixed = _axes(d, d.random.choice((2, 3, 3)))
    summed = d.random.choice(axes)
    own = _shuffled(d, [each for each in axes if each is not summed], 0.3)
    target = _cell(_over(d, "a", own), own)
    value, headers = _value(d, axes, 0.8 if len(axes) == 2 else 0.2), [x.header for x in axes]
    if summed is axes[-1] and d.random.random() < 0.5:
        inside = [
            f"{{ {d.element} sum = 0;",
            headers[-1],
            f"sum += {value};",
            f"{target} = sum; }}",
        ]
        return _sketch(d, [*headers[:-1], *inside], axes, fixed)
    return _sketch(d, [*headers, f"{target} += {value};"], axes, fixed)


@varied(turns=3)
def composed_recurrence(d: Draft) -> Sketch:
    axes, fixed = _axes(d, d.random.choice((2, 2, 3)))
    own = _shuffled(d, axes, 0.4)
    a = _over(d, "a", own)
    earlier = [f"{_cell(a, own, x)} / 4" for x in d.random.sample(axes, d.random.choice((1, 1, 2)))]
    update = f"{_cell(a, own)} = {' + '.join(earlier)} + {_value(d, axes, 0.6)};"
    return _sketch(d, [*(each.header for each in axes), update], axes, fixed)


@varied(turns=3)
def composed_phases(d: Draft) -> Sketch:
    """Two nests, the second of which reads what the first wrote, perhaps in a common loop."""
    axes, fixed = _axes(d, d.random.choice((2, 2, 3)))
    a, w = _over(d, "a", axes), _over(d, "w", axes)
    common = d.random.randrange(len(axes))
    outer, inner = [x.header for x in axes[:common]], [x.header for x in axes[common:]]
    first = f"{_cell(w, axes)} = {_value(d, axes, 0.7)};"
    read = f"{_cell(w, axes)} + {_cell(w, axes, d.random.choice([None, *axes]))}"
    lines = [*outer, "{", *inner, first, *inner, d.store(_cell(a, axes), read), "}"]
    return _sketch(d, lines, axes, fixed)
