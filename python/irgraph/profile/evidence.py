"""What the profiled runs saw in one IR loop. It is evidence about those inputs, never proof."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from irgraph.facts.verdicts import Position

DependenceKind = Literal["raw", "war", "waw"]
# Against the loop at hand. `internal` joins two accesses of one iteration.
Reach = Literal["carried", "internal", "incoming", "outgoing"]


@dataclass(frozen=True, slots=True)
class Storage:
    """The object that holds the memory of a dependence.

    `name` is a global's symbol, a local's source name, or the allocating function. `function` is
    the symbol of the function that declares a local or allocates, and `line` is where. A static
    local is a global, and a temporary has no name.
    """

    kind: Literal["global", "local", "heap", "unknown"]
    name: str
    function: str = ""
    line: int = 0
    # Of a global that is defined in another file than the loop: whether only that file can name it.
    elsewhere: Literal["static", "external"] | None = None


@dataclass(frozen=True, slots=True)
class Access:
    """A load or store, perhaps in a callee or in another file."""

    function: str
    position: Position
    # The access itself or the call that leads to it, in the loop's own function, if it is known.
    through: Position | None
    by_value: bool = False  # it is a call's copying of a structure that it passes


@dataclass(frozen=True, slots=True)
class Dependence:
    kind: DependenceKind
    reach: Reach
    source: Access
    sink: Access
    storage: Storage
    count: int
    # Each write of the two is the step of a counter of the loop at hand, as `i++` is.
    counter: bool = False
    # Of an outgoing RAW: what was read may be older than the loop's last iteration.
    early: bool = True


@dataclass(frozen=True, slots=True)
class Evidence:
    """Summed over all runs. `function` and `position` are as in the loop's `Verdict`."""

    function: str
    position: Position
    entries: int
    iterations: int
    longest: int  # the most iterations of one entry
    share: float  # of the program's estimated work, inner loops and callees included
    iteration_cycles: float  # estimated, on average
    dependences: Sequence[Dependence]
    callees: tuple[str, ...]  # every instrumented function that ran inside the loop
    # Uninstrumented code with unknown effects that the loop reached. If there is any, the
    # dependences are incomplete.
    unseen: tuple[str, ...]
    resized: bool  # the loop or a callee had other constants when it was profiled
    instructions: float = 0.0  # executed, of unoptimised IR, callees included
    # Something else in the file has changed since, so there may be other outgoing dependences.
    surroundings_changed: bool = False
    early_exits: int = 0  # entries that ended elsewhere than at the loop's condition


@dataclass(frozen=True, slots=True)
class Survey:
    """The program's other files whose text has changed since, each compiled again."""

    summaries: tuple[str, ...] = ()
    outdated: tuple[str, ...] = ()  # the profiled summaries of those that do not compile
    has_edits: bool = False  # other than of sizes


@dataclass(frozen=True, slots=True)
class Profile:
    """What a folder of profiles says about one translation unit, by (function, position)."""

    loops: Mapping[tuple[str, Position], Evidence] = field(default_factory=dict)
    # Why there is no evidence on these loops, although they ran.
    stale: Mapping[tuple[str, Position], str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # for the user
    summaries: tuple[str, ...] = ()  # of the other profiled units that are known to be current
    # The symbols of the functions whose every access was recorded, if they ran at all.
    followed: frozenset[str] = frozenset()
    survey: Callable[[], Survey] = field(default=Survey, compare=False)  # takes time
