"""What legality found for one IR loop: how it may run on threads, or why it may not."""

from dataclasses import field
from typing import Literal

from irgraph.facts.guards import Expression, Step, Variable
from irgraph.facts.reasons import REASONS, ReasonClass
from irgraph.facts.tags import UnknownTagError
from irgraph.support.immutable import immutable

Status = Literal["proved", "guarded", "observed", "dependent", "unknown"]
Kind = Literal["signed", "unsigned", "float", "pointer", "bytes"]
Combiner = Literal["add", "mul", "and", "or", "xor", "min", "max"]
# As an OpenMP reduction clause spells each. All but the last two are operators of C.
OPERATORS = {"add": "+", "mul": "*", "and": "&", "or": "|", "xor": "^", "min": "min", "max": "max"}
Comparison = Literal["<", "<=", ">", ">="]
Span = Literal["entry", "program"]
# A loop's symbol, line and column. Debug information spells file names in its own way.
LoopPlace = tuple[str, int, int]


@immutable
class Position:
    """As debug information has it: after `#line`, and at the place where a macro is expanded."""

    file: str
    line: int
    column: int


@immutable
class Slot:
    """A scalar inside a variable: the whole of it, a field, or an element at a fixed index."""

    variable: Variable
    offset: int
    size: int
    kind: Kind


@immutable
class Induction:
    """When iteration k starts, the slot holds its first value plus k * `step`, wrapped.

    A pointer's step is in bytes.
    """

    slot: Slot
    step: Expression


@immutable
class Private:
    """Written before it is read in each iteration. If `keep_last`, the last one writes it."""

    slot: Slot
    keep_last: bool


@immutable
class LastWritten:
    """Written in some iterations only, and the last write counts. No iteration reads an older one.

    slots[0] is the witness: it is written whenever the others are, and never with the bits
    `unwritten`.
    """

    slots: tuple[Slot, ...]
    unwritten: int


@immutable
class Reduction:
    """Partial results combine in iteration order; integers wrap.

    For add, mul and xor a part starts from the identity (-0.0 for a floating-point sum); for the
    others, from the value before the loop. Floating-point min and max are fmin and fmax.
    """

    slot: Slot
    combiner: Combiner


@immutable
class Extremum:
    """`if (x <comparison> slot) { slot = x; companions = ...; }`, with each part as one more x.

    Parts start from the values before the loop. If `unwritten` is set, companions[0] starts from
    it instead, and a part in which it still has that value is left out.
    """

    slot: Slot
    comparison: Comparison
    companions: tuple[Slot, ...]
    unwritten: int | None


@immutable
class Cursor:
    """When iteration k starts, the slot holds the setup's `ListWalk` cursor after k steps."""

    slot: Slot


Scalar = Induction | Private | LastWritten | Reduction | Extremum | Cursor


@immutable
class Element:
    """The type of an array reduction's cells, and how copies of them combine."""

    size: int
    kind: Kind
    combiner: Combiner


@immutable
class Buffer:
    """Memory of which each thread needs its own copy: the bytes `low` to `high` from a base.

    With `pointer_offset` None the base is the variable's own storage (the referent's, for a
    reference). Otherwise it is the pointer stored at that offset in it: 0 for `double *work`, or
    that of a vector's data pointer. With `reduction` None it is scratch space: it needs the old
    contents only if `copy_in`, and the last iteration's writes must reach the original.
    """

    variable: Variable
    pointer_offset: int | None
    low: Expression
    high: Expression
    copy_in: bool
    reduction: Element | None
    redirected: int | None = None  # the variable's size, if callees name it and must get the copy
    escapes: bool = True  # a pointer to the variable may be kept somewhere
    context_size: int | None = None  # of what the variable points to, if the offset is in that


@immutable
class Threading:
    """How a loop may run on threads.

    After the initialiser, `setup` runs; then `trips`, `work` and `least_work` can be evaluated.
    If `trips` is at least 2, `guard` runs, and then steps and buffer bounds can be evaluated. If
    every step held, the `trips` rounds of (condition, body, increment) may run in any order, and
    one more evaluation of the condition finishes the loop.

    `work` estimates the cycles of the whole loop, and `least_work` how many it takes to pay for
    the inspectors. Both may pass 128 bits, so evaluate their sums and products in floating point.
    """

    setup: tuple[Step, ...]
    trips: Expression
    work: Expression
    least_work: Expression
    guard: tuple[Step, ...] = field(hash=False)  # it may have thousands of parts
    scalars: tuple[Scalar, ...]
    buffers: tuple[Buffer, ...]
    sets_errno: bool
    # Set for a pipeline that may run in tiles if its nest is perfect. After `setup`, it is 1 or at
    # most the number of columns.
    columns: Expression | None = None

    @property
    def order_matters(self) -> bool:
        """Whether the result depends on where the blocks are cut."""
        # An extremum may depend on them through NaNs, or through zeros of both signs.
        kinds = [each.slot.kind for each in self.scalars if isinstance(each, Reduction | Extremum)]
        return "float" in kinds + [each.reduction.kind for each in self.buffers if each.reduction]


@immutable
class Frame:
    """A place, and the name of the function that it lies in."""

    position: Position
    function: str


@immutable
class Obstacle:
    """Why a loop is serial: a stable code, the variable or function at fault, and where."""

    code: str
    subject: str = ""
    places: tuple[Position, ...] = ()
    detail: str = ""  # words or figures for the message
    # From a diagnosis, for each place: the way from where it happens out to the loop's own text.
    trails: tuple[tuple[Frame, ...], ...] = ()

    def __post_init__(self) -> None:
        if self.code not in REASONS:
            raise UnknownTagError("reason code", self.code)

    @property
    def classes(self) -> tuple[ReasonClass, ...]:
        return REASONS[self.code].classes


@immutable
class Shape:
    """Static estimates for the planner. Unknown trip counts are taken as a fixed guess."""

    trips: int | None  # if it is a constant
    iteration_cycles: float  # of one iteration, inner loops and callees included
    inspector_cycles: float  # per iteration
    depth: int  # of the nest from here down, callees' loops included
    triangular: bool  # an inner trip count grows or shrinks with this loop's counter
    irregular: bool  # an inner trip count depends on data
    write_stride: int | None  # least distance in bytes between neighbouring iterations' writes
    opaque: bool = False  # it makes a call whose cost is not known
    guessed: bool = False  # even at run time, its work rests on a guess at a call or a trip count
    # The rest rests on bounds that the whole file shows, not on guesses.
    most_cycles: float | None = None  # of one entry
    too_small: Span | None = None  # for threads to pay, in any entry or in the whole program
    # For each way into the loop's function, the loops around the call that surely repeat. Empty
    # unless every way has one.
    called_from: tuple[tuple[LoopPlace, ...], ...] = ()


@immutable
class Isolated:
    """An object that nothing else in the loop overlaps where either is written, if the guard holds.

    It is the variable, or what is reached from there by loading a pointer at each of `offsets`.
    """

    variable: Variable
    offsets: tuple[int, ...]


@immutable
class Pipeline:
    """A dependent loop's iterations may run as the verdict `rows` says, on one condition.

    Each begins iteration c of the loop at `columns` only once the one before it has finished
    iteration c + `lag`. It starts as if that loop did, and ends after the one before. With
    `repeats`, its iterations write cells that those of an earlier one wrote.
    """

    rows: "Verdict"
    columns: Position
    lag: int
    repeats: bool


@immutable
class Verdict:
    """Exactly one of `threading` and `obstacle` is set."""

    function: str  # the symbol
    position: Position  # of the loop's keyword
    status: Status
    threading: Threading | None
    obstacle: Obstacle | None
    shape: Shape
    isolated: tuple[Isolated, ...] = ()
    pipeline: Pipeline | None = None

    @property
    def key(self) -> tuple[str, Position]:
        """What identifies the IR loop, to a profile too."""
        return self.function, self.position

    @property
    def place(self) -> LoopPlace:
        return self.function, self.position.line, self.position.column
