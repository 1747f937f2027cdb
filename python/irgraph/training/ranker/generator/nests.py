"""Turns a family's sketch into a C function, with the sizes at which to time it."""

import bisect
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from random import Random

from irgraph.training.ranker.generator.draft import (
    ELEMENTS,
    FAMILIES,
    OUTPUTS,
    TABLES,
    TURNS,
    Draft,
    Length,
    Sketch,
)

CAPACITY = 1 << 21  # elements in each of the harness's arrays

_SIZE_NAMES = ("n", "m", "k")
_LEAST_SIZE = 8
_CONSTANT_SHARE = 0.35
# Cycles of work. A nest of unknown size has to do well in every band: near the run-time work
# test, above it, and far above it.
_BANDS = ((40_000, 300_000), (400_000, 3_000_000), (5_000_000, 20_000_000))
_SKEWS = 3  # the ways in which the harness fills `order` and `starts`


@dataclass(frozen=True, slots=True)
class Size:
    """One input. `cells` covers every output; `order` and `rows` are the tables' lengths."""

    n: int
    m: int
    k: int
    cells: int
    order: int
    rows: int


@dataclass(frozen=True, slots=True)
class Nest:
    """`source` defines `void NAME_run(const struct input *)`; see harness/nest.h."""

    name: str
    family: str
    source: str
    element: str
    skew: int
    sizes: tuple[Size, ...]


def generate(seed: int, count: int, scale: int = 1) -> list[Nest]:
    """`count` nests, of each family in turn. A longer list starts with the shorter one.

    `scale` multiplies their work, as far as the arrays allow.
    """
    turns = [family for family in FAMILIES for _ in range(TURNS.get(family, 1))]
    return [
        _nest(f"{family}_{number}", family, Random(f"{seed} {number}"), scale)
        for number, family in enumerate(islice(cycle(turns), count))
    ]


def _nest(name: str, family: str, random: Random, scale: int) -> Nest:
    draft = Draft(name, random)
    sketch = FAMILIES[family](draft)
    aspects = {size: float(draft.between(1, 8)) for size in _SIZE_NAMES}
    scales = (scale, scale, max(scale, sketch.reach))
    bands = [(low * by, high * by) for (low, high), by in zip(_BANDS, scales, strict=True)]
    if random.random() < _CONSTANT_SHARE:
        band = random.choices(bands, weights=(1, 2, 3))[0]
        lengths = [_lengths(draft, sketch, aspects, draft.between(*band))]
        literals = lengths[0]
    else:
        lengths = [_lengths(draft, sketch, aspects, draft.between(*band)) for band in bands]
        literals = sketch.fixed if random.random() < 0.75 else {}
    sizes = tuple(_size(draft, one) for one in lengths)
    source = _source(draft, sketch, literals)
    return Nest(name, family, source, draft.element, random.randrange(_SKEWS), sizes)


def _lengths(
    draft: Draft, sketch: Sketch, aspects: Mapping[str, float], cycles: int
) -> dict[str, int]:
    """The largest n, m and k in these proportions that stay within `cycles` and the arrays."""

    def at(scale: int) -> dict[str, int]:
        grown = {size: int(aspect * scale / 8) for size, aspect in aspects.items()}
        return {size: max(value, _LEAST_SIZE) for size, value in grown.items()} | sketch.fixed

    def too_big(scale: int) -> bool:
        lengths = at(scale)
        cells = max(_product(array.shape, lengths) for array in draft.arrays.values())
        return cells > CAPACITY or _product(sketch.points, lengths) * max(draft.cycles, 1) > cycles

    return at(bisect.bisect(range(8 * CAPACITY), False, key=too_big) - 1)


def _product(factors: Sequence[Length], lengths: Mapping[str, int]) -> int:
    return math.prod(lengths[factor] if isinstance(factor, str) else factor for factor in factors)


def _size(draft: Draft, lengths: Mapping[str, int]) -> Size:
    cells = {name: _product(array.shape, lengths) for name, array in draft.arrays.items()}
    return Size(
        **lengths,
        cells=max(cells.get(name, 0) for name in OUTPUTS),
        order=cells.get("order", 0),
        rows=cells.get("starts", cells.get("rows", 0)),
    )


def _source(draft: Draft, sketch: Sketch, literals: Mapping[str, int]) -> str:
    arrays = dict(_array_parameters(draft))
    text = " ".join([sketch.body, *arrays.values()])
    sizes = [
        size for size in _SIZE_NAMES if size not in literals and re.search(rf"\b{size}\b", text)
    ]
    parameters = {size: f"{draft.counter} {size}" for size in sizes} | arrays
    function = f"""__attribute__((noinline))
        static void {draft.name}({", ".join(parameters.values()) or "void"}) {{
        {sketch.body}
        }}"""
    function = re.sub(r"\b[nmk]\b", lambda size: str(literals.get(size[0], size[0])), function)
    arguments = ", ".join(f"in->{parameter}" for parameter in parameters)
    entry = f"static void {draft.name}_run(const struct input *in) {{ {draft.name}({arguments}); }}"
    lines = "\n".join([*draft.helpers, function, entry]).splitlines()
    return "".join(f"{line.strip()}\n" for line in lines)


def _array_parameters(draft: Draft) -> Iterator[tuple[str, str]]:
    for name, array in draft.arrays.items():
        if array.name.endswith(ELEMENTS[draft.element]):
            continue  # a global
        element = f"const {'int' if name in TABLES else draft.element}"
        if name in OUTPUTS or name == "rows":
            element = draft.element + " *" * (name == "rows")
        if array.flat:
            yield name, f"{element} *{'restrict ' * (draft.storage == 'restrict')}{name}"
        else:
            yield name, f"{element} {name}" + "".join(f"[{length}]" for length in array.shape)
