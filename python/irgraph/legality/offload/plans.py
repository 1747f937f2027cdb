"""A nest's run on a device, as data."""

from dataclasses import dataclass
from typing import Literal

from irgraph.legality.nests.model import Nest

Direction = Literal["to", "from", "tofrom"]


@dataclass(frozen=True, slots=True)
class Transfer:
    """`variable[start:length]`, in C and the user's names, spans all that the nest touches there.

    It counts in the variable's first subscript, so in rows for `a[i][j]`. If `exact`, that section
    is just what travels in `direction`. Otherwise it has gaps, such as a grid's border, which pcc's
    own code skips; a plain `map` clause would copy them too, and then brings them back unchanged.
    """

    array: int  # its number in the nest
    variable: str
    direction: Direction
    start: str
    length: str
    exact: bool

    @property
    def section(self) -> str:
        return f"{self.variable}[{self.start}:{self.length}]"


@dataclass(frozen=True, slots=True)
class Kernel:
    """One launch. `loops` are the sites whose iterations the teams share, outermost first.

    `depth` serial loops of the nest are around them. `private` has the counters and temporaries
    that it assigns and that are declared outside its first loop.
    """

    loops: tuple[int, ...]
    depth: int
    statements: tuple[int, ...]
    private: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class DeviceCode:
    """`call` is an `if` statement, whose `else` branch is to be the CPU's plan.

    `library` defines the compiled kernels, and is the same for all nests of a file.
    """

    definitions: str
    call: str
    library: str


@dataclass(frozen=True, slots=True)
class Offloading:
    """A proved plan for the loop `sites[0]`. The other `sites` are the loops inside it.

    The proof holds where the C expression `condition` does, no two sections overlap, and no row of
    a written flat array runs into the next. There is `code` only if the build names a device.
    An `obstacle` says why there is none even so.
    """

    sites: tuple[int, ...]
    kernels: tuple[Kernel, ...]
    transfers: tuple[Transfer, ...]
    condition: str
    nest: Nest
    forced: bool = False
    code: DeviceCode | None = None
    obstacle: str | None = None

    @property
    def is_resident(self) -> bool:
        """Whether `sites[0]` stays serial, with the data on the device for all its iterations."""
        return self.kernels[0].depth > 0
