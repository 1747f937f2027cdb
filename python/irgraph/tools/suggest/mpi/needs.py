"""Calls that a program lacks, with their arguments and the lines that can take them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from irgraph.tools.suggest.mpi.blocks import Block, Who, lines_at
from irgraph.tools.suggest.mpi.flow import Flow
from irgraph.tools.suggest.mpi.variables import Access, Variable

SEND, RECV = b"MPI_Send", b"MPI_Recv"
EXITS = (b"return", b"exit")
UNKNOWN_TYPE = b"MPI_DATATYPE_NULL"
_DATATYPES = {
    b"": b"INT",
    b"bool": b"C_BOOL",
    b"_Bool": b"C_BOOL",
    **{
        name: name.upper().replace(b" ", b"_")
        for name in b"char,short,long,long long,unsigned,unsigned char,unsigned short,unsigned long"
        b",unsigned long long,float,double,long double".split(b",")
    },
}


@dataclass(frozen=True, slots=True)
class Site:
    """`line` is the conventional one among `lines`, which all give the same result."""

    name: bytes
    statement: bytes
    line: int
    lines: frozenset[int]


@dataclass(frozen=True, slots=True)
class Need:
    """Calls that only work together, such as a send and its receive. They set `target`."""

    sites: tuple[Site, ...]
    score: float
    target: Variable | None = None
    guesses_operator: bool = False


@dataclass(frozen=True, slots=True)
class End:
    """One side of a message."""

    variable: Variable
    gaps: Sequence[int]
    peer: bytes
    count: bytes
    offset: bytes = b""


def datatype(spelling: bytes) -> bytes:
    """MPI's name for a built-in type."""
    name = _DATATYPES.get(b" ".join(word for word in spelling.split() if word != b"int"))
    return b"MPI_" + name if name and spelling else UNKNOWN_TYPE


def communicator(flow: Flow) -> bytes:
    """The one that the caller hands over, or else the world."""
    given = (each.name for each in flow.parameters() if each.type == b"MPI_Comm" and not each.depth)
    return next(given, b"MPI_COMM_WORLD")


def site(
    flow: Flow, name: bytes, arguments: Sequence[bytes], gaps: Sequence[int], result: bytes = b""
) -> Site | None:
    """The call in the first of `gaps`, unless the layout shows room in another."""
    spans = [lines for gap in gaps if (lines := lines_at(flow.outline, gap))]
    if not spans:
        return None
    text = flow.program.lines
    room = (
        line for lines in spans for line in lines[1:] if _is_room(text[line - 2], text[line - 1])
    )
    statement = b"%b%b(%b);" % (result and result + b" = ", name, b", ".join(arguments))
    return Site(name, statement, next(room, spans[0][-1]), frozenset().union(*spans))


def _is_room(above: bytes, below: bytes) -> bool:
    """A comment with nothing under it, or two blank lines."""
    return (
        not below.strip()
        and bool(re.fullmatch(rb"\s*(//.*|/\*.*\*/\s*)?", above))
        and not above.endswith(b"\\")
    )


def need(sites: Sequence[Site | None], score: float, target: Variable | None = None) -> list[Need]:
    """Nothing, unless every call has found a line."""
    placed = tuple(each for each in sites if each)
    return [Need(placed, score, target)] if placed and len(placed) == len(sites) else []


def message(flow: Flow, sender: End, receiver: End, score: float) -> list[Need]:
    visible = flow.visible(receiver.gaps[0]) if receiver.gaps else []
    statuses = (each.address() for each in visible if each.type == b"MPI_Status")
    status, sites = next(statuses, b"MPI_STATUS_IGNORE"), []
    for name, end, rest in ((SEND, sender, []), (RECV, receiver, [status])):
        buffer = [end.variable.address(end.offset), end.count, datatype(end.variable.type)]
        arguments = [*buffer, end.peer, b"0", communicator(flow), *rest]
        sites.append(site(flow, name, arguments, end.gaps[:1]) if end.count else None)
    return need(sites, score, receiver.variable)


def last_gaps(block: Block) -> list[int]:
    """The gaps before the block's end or the statement that leaves it, the last first."""
    exits = (each.start for each in block.statements if each.first in (*EXITS, b"MPI_Finalize"))
    return block.gaps(-1, next(exits, block.end))[::-1]


@dataclass(frozen=True, slots=True)
class Call:
    """`name`, such as MPI_Bcast, belongs in front of `line`. `draft` is a model's statement."""

    line: int
    name: bytes
    score: float = 1.0
    draft: bytes = b""


def ready(flow: Flow, arguments: Sequence[bytes], before: int, who: Who = Who.ALL) -> int:
    """The token after which every variable in the arguments is declared, allocated and set."""
    found = [0]
    for variable in flow.named(b" ".join(arguments), before):
        uses = flow.select(variable, who, Access.WRITE, Access.BLANK, Access.ALLOCATE)
        found += [variable.declaration.at, *(use.at for use in uses if use.at < before)]
    return max(found)
