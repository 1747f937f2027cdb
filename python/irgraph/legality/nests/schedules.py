"""A new order for a nest, as data. `proof.py` says whether it may be used."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from irgraph.legality.nests.model import Statement
from irgraph.legality.nests.polynomials import Polynomial

# One affine value for each instance of some statements, by their numbers.
Row = dict[int, Polynomial]
# How threads share tile loops. In a pipeline each follows the one before along the second.
Sharing = Literal["none", "even", "uneven", "pipeline"]
WHOLE = 1 << 40  # the size of a tile that is there only for the threads to cut


class Walk(NamedTuple):
    """A loop over the row's values. The body holds loops and the numbers of statements.

    Legality sets `independent` where no iteration depends on another. If the body is one
    statement, `carried` is isl's text for the pairs of instances that keep it from being so.
    """

    row: Row
    body: tuple["Walk | int", ...]
    independent: bool = False
    carried: str | None = None


Step = Walk | int


class Tile(NamedTuple):
    """A loop over stretches of at most `size` values of the row.

    If it has a `grain`, threads may share it, and each takes a multiple of so many values. They
    cut a later tile's row only where the earlier ones have too few values for them.
    """

    row: Row
    size: int
    grain: int = 0


class Block(NamedTuple):
    """Keeps `height` by `width` sums in registers, wherever one of the statements runs alone.

    `rows`, `columns` and `terms` number the tiles whose counters pick a sum and its terms.
    """

    statements: tuple[int, ...]
    rows: int
    columns: int
    terms: int
    height: int
    width: int


class Phase(NamedTuple):
    """Tiles, each run by `body`.

    If the body runs the values of a tile's row side by side, `lanes` is that tile's number, and
    temporaries have a cell for each value.
    """

    statements: tuple[int, ...]
    body: tuple[Step, ...]
    tiles: tuple[Tile, ...] = ()
    sharing: Sharing = "none"
    lanes: int | None = None
    block: Block | None = None

    @property
    def shared(self) -> list[int]:
        """The numbers of the tiles that threads may share. The first is always among them."""
        return [number for number, tile in enumerate(self.tiles) if tile.grain or not number]


class Repeat(NamedTuple):
    """A source loop that stays serial around its stages."""

    statements: tuple[int, ...]
    stages: tuple["Repeat | Phase", ...]


Stage = Repeat | Phase


def phases(stages: Sequence[Stage], depth: int = 0) -> Iterator[tuple[Phase, int]]:
    """Each phase, with the number of serial loops around it."""
    for stage in stages:
        if isinstance(stage, Repeat):
            yield from phases(stage.stages, depth + 1)
        else:
            yield stage, depth


def statements_of(step: Step) -> list[int]:
    return [step] if isinstance(step, int) else list(step.row)


def source_row(statements: Sequence[Statement], depth: int) -> Row:
    return {each.number: each.source_order(depth) for each in statements}
