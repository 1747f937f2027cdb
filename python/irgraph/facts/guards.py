"""Run-time computations that legality asks for: trip counts, work estimates and guards.

Values are mathematical integers; addresses are integers too. Evaluated in 128 bits, in the order
given, nothing overflows and nothing reads memory that the serial loop would not read.
"""

from typing import Literal

from irgraph.support.immutable import immutable

Operator = Literal[
    "add", "mul", "min", "max", "and", "or",  # any number of operands; and/or short-circuit
    "not", "lt", "le", "eq",
    "select",  # condition, then, else; evaluates only the chosen arm
    "floordiv", "div", "rem",  # div and rem truncate as C does; all give 0 for a zero divisor
    "bitand", "bitor", "bitxor",
    "shl", "shr",  # shr is arithmetic; the count is taken modulo 64
    "errno",  # no operands: the address of this thread's errno
]  # fmt: skip


@immutable
class Variable:
    """A source variable that lives outside the loop's body.

    `name` is the source name of a local (`this` and clang's `__begin1` included), which lookup at
    the loop is sure to find. For a global it is the symbol, and `hidden` says that a local of the
    same name is in scope at the loop. A C++ reference is a variable that holds an address.
    """

    name: str
    is_global: bool = False
    is_reference: bool = False
    hidden: bool = False


@immutable
class Constant:
    value: int


@immutable
class Temporary:
    """A value named by a `Let`, a `Scan`, a `Counter` or a `ListWalk`."""

    name: str


@immutable
class Address:
    """Where a variable is stored. For a reference or `this` it appears only inside a `Load`."""

    variable: Variable


@immutable
class Load:
    """The integer or pointer of `size` bytes in memory, after the loop's initialiser has run."""

    address: "Expression"
    size: int
    signed: bool


@immutable
class Wrap:
    """The operand's low `bits` bits, read as a signed or unsigned number."""

    operand: "Expression"
    bits: int
    signed: bool


@immutable
class Operation:
    operator: Operator
    operands: tuple["Expression", ...]


Expression = Constant | Temporary | Address | Load | Wrap | Operation


@immutable
class Let:
    name: str
    value: Expression


@immutable
class Require:
    """If the condition is false, no later step runs and the loop stays serial.

    `failure` is what PCC_STATS then says. It is empty where that only means too few iterations.
    """

    condition: Expression
    failure: str = ""


@immutable
class Counter:
    """One level of an inspector's nest: `name` runs from 0 to `trips` - 1, which may be no trip."""

    name: str
    trips: Expression


@immutable
class Scan:
    """Names the least and greatest `value` over the points of `nest` at which `when` holds.

    Both are 0 if there is no such point. Every value fits a signed 64-bit integer.
    """

    low: str
    high: str
    nest: tuple[Counter, ...]
    when: Expression
    value: Expression


@immutable
class Claim:
    """The bytes from `low` up to but without `high`, at each point of `nest` where `when` holds.

    `owner` is the number of the one iteration that touches them, or None if any may.
    `low` and `high` may use the `values`, which are computed at each such point. Within one
    `Disjoint`, values of the same name are the same.
    """

    nest: tuple[Counter, ...]
    when: Expression
    low: Expression
    high: Expression
    owner: Expression | None
    writes: bool
    values: tuple[Let, ...] = ()


@immutable
class Disjoint:
    """Like `Require`: a written range may overlap another only if both have the same owner."""

    claims: tuple[Claim, ...]
    failure: str = ""


@immutable
class ListWalk:
    """Names as `length` the rounds of `for (cursor = first; stays; cursor = next)`.

    The cursor fits a signed 64-bit integer, and only `stays` and `next` use it.
    """

    length: str
    cursor: str
    first: Expression
    stays: Expression
    next: Expression


Step = Let | Require | Scan | Disjoint | ListWalk
