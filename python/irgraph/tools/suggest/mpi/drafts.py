"""Decides which MPI calls that only the model proposed, and no data flow needs, can be kept."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.mpi.blocks import Block, Who
from irgraph.tools.suggest.mpi.flow import NAME, RANK, SIZE, Flow, Program
from irgraph.tools.suggest.mpi.needs import EXITS, RECV, SEND, Call, communicator, datatype
from irgraph.tools.suggest.mpi.variables import Variable, arguments

# These depend on their order, so that another line that looks as good may not be.
ORDERED = (SEND, RECV, b"MPI_Init", RANK, SIZE)
_TOGETHER = re.compile(rb"MPI_(Barrier|Bcast|Reduce|Scatter|Gather|All|Scan|Exscan|Finalize).*")
# What each argument is: a buffer In or Out, a Count, a Type, or something else.
_SIGNATURES = {
    b"MPI_Bcast": "OCT..",
    b"MPI_Reduce": "IOCT...",
    b"MPI_Allreduce": "IOCT..",
    b"MPI_Scan": "IOCT..",
    b"MPI_Exscan": "IOCT..",
    b"MPI_Scatter": "ICTOCT..",
    b"MPI_Gather": "ICTOCT..",
    b"MPI_Allgather": "ICTOCT.",
    b"MPI_Alltoall": "ICTOCT.",
    SEND: "ICT...",
    RECV: "OCT....",
    b"MPI_Ssend": "ICT...",
    b"MPI_Isend": "ICT....",
    b"MPI_Irecv": "OCT....",
    RANK: ".O",
    SIZE: ".O",
}
_DIRECTIONS = {SEND: SEND, b"MPI_Ssend": SEND, b"MPI_Isend": SEND, RECV: RECV, b"MPI_Irecv": RECV}


@dataclass(frozen=True, slots=True)
class _Draft:
    name: bytes
    statement: bytes
    block: Block
    arguments: tuple[bytes, ...] = ()
    buffer: Variable | None = None


def direction(name: bytes) -> bytes:
    """MPI_Send or MPI_Recv for each of their variants, and nothing for other calls."""
    return _DIRECTIONS.get(name, b"")


def usable(
    program: Program, calls: Mapping[int, Call], served: Collection[Variable | None]
) -> Iterator[tuple[int, int, bytes, Variable | None]]:
    """For each that can stand: its group, its key in `calls`, its statement and its buffer."""
    found: dict[int, _Draft] = {}
    for key, call in calls.items():
        draft = _checked(program, call, served)
        if draft and not any(
            each == draft and calls[other].line == call.line for other, each in found.items()
        ):
            found[key] = draft
    unpaired = _written_messages(program)
    groups = {key: key for key, draft in found.items() if not direction(draft.name)}
    for key, draft in found.items():
        if key not in groups and (partner := _pair_off(unpaired, key, draft)) is not None:
            groups |= {key: key, partner: key}
    kept = {key: draft for key, draft in found.items() if key in groups}
    names = program.document.names | {draft.name for draft in kept.values()}
    has_requests = any(
        re.fullmatch(rb"MPI_(I(?!nit|nfo|nter)\w+|\w+_init)", name) for name in names
    )
    for key, draft in kept.items():
        if has_requests or not re.match(rb"MPI_(Wait|Test)", draft.name):
            yield groups[key], key, draft.statement, draft.buffer


def _are_pair(one: _Draft, other: _Draft) -> bool:
    """The same ranks may run both only if their peers depend on the rank."""
    tags = {one.arguments[4], other.arguments[4]} - {b"MPI_ANY_TAG"}
    is_apart = one.block.who != other.block.who or not any(
        each.arguments[3].isdigit() for each in (one, other)
    )
    is_alike = one.arguments[2] == other.arguments[2] and len(tags) < 2
    return direction(one.name) != direction(other.name) and is_alike and is_apart


def _written_messages(program: Program) -> list[tuple[int, _Draft]]:
    """The file's own sends and receives that have no partner."""
    found: list[tuple[int, _Draft]] = []
    for at, word in enumerate(program.outline.words):
        flow = program.flow_at(at) if direction(word) else None
        if flow and len(given := arguments(program.outline, at + 1)) > 5:
            _pair_off(found, -1, _Draft(word, b"", flow.block_at(at), tuple(given)))
    return found


def _checked(program: Program, call: Call, served: Collection[Variable | None]) -> _Draft | None:
    outline = program.outline
    at = outline.token_on(call.line)
    flow = program.flow_at(at)
    if flow is None or at >= len(outline.tokens) or not _takes_statement(flow, call.line, at):
        return None
    block = flow.block_at(at)
    if call.name in (b"MPI_Init", b"MPI_Init_thread") or (
        _TOGETHER.fullmatch(call.name) and not block.is_shared
    ):
        return None
    if call.name == b"MPI_Barrier":
        return _Draft(call.name, b"MPI_Barrier(%b);" % communicator(flow), block)
    if call.name == b"MPI_Finalize":
        is_leaving = outline.word(at) in EXITS and not program.calls(block, call.name)
        return _Draft(call.name, b"MPI_Finalize();", block) if is_leaving else None
    draft = Document(call.draft, cxx=program.document.cxx).outline
    if (
        call.name not in draft.words
        or draft.statement_end(0) != len(draft.words)
        or draft.words[-1] != b";"
        or b"\n" in call.draft.strip()
    ):
        return None
    opener = draft.words.index(call.name) + 1
    if opener > 1 and (opener != 3 or draft.words[1] != b"="):
        return None
    if call.name not in _SIGNATURES:
        return _Draft(call.name, call.draft.strip(), block)
    return _corrected(flow, call.name, arguments(draft, opener), at, served)


def _takes_statement(flow: Flow, line: int, at: int) -> bool:
    outline = flow.outline
    if outline.is_sole_body(at):
        return outline.word(outline.next_code(at)) in (b"else", b"}")
    above = b"\n".join(flow.program.lines[outline.tokens[at - 1].line - 1 : line - 1])
    is_in_comment = above.rfind(b"/*") > above.rfind(b"*/")
    is_under_pragma = outline.tokens[at - 1].directive and b"pragma" in above
    return at in outline.places(flow.function) and not is_in_comment and not is_under_pragma


def _corrected(
    flow: Flow, name: bytes, given: list[bytes], at: int, served: Collection[Variable | None]
) -> _Draft | None:
    """With the datatypes of its buffers, if it would overwrite nothing that the rank needs."""
    signature = _SIGNATURES[name]
    if len(given) != len(signature):
        return None
    buffers: list[Variable] = []
    for position, (role, argument) in enumerate(zip(signature, given, strict=True)):
        named = flow.named(argument, at)
        if role in "IO" and argument != b"MPI_IN_PLACE":
            if not named or named[0].is_jagged:
                return None
            if role == "O" and not _may_receive(flow, name, named[0], given, at, served):
                return None
            buffers.append(named[0])
            if NAME.fullmatch(argument.lstrip(b"&")):
                given[position] = named[0].address()
        elif not buffers and role != ".":
            continue
        elif role == "C" and not buffers[-1].depth:
            given[position] = b"1"
        elif role == "T" and not named:
            given[position] = datatype(buffers[-1].type)
    if len({each.type for each in buffers}) > 1 or len(set(buffers)) < len(buffers) or not buffers:
        return None
    statement = b"%b(%b);" % (name, b", ".join(given))
    return _Draft(name, statement, flow.block_at(at), tuple(given), buffers[-1])


def _may_receive(
    flow: Flow,
    name: bytes,
    target: Variable,
    given: list[bytes],
    at: int,
    served: Collection[Variable | None],
) -> bool:
    writes = [use for use in flow.writes(target, Who.WORKERS) if use.at < at]
    is_free = target not in served and target not in flow.program.roles
    if direction(name) or given[0] == b"MPI_IN_PLACE":
        return is_free
    if name in (RANK, SIZE):
        is_unset = target.initial in (b"", b"0", b"-1", b"1") and not (
            target.is_parameter or writes
        )
        fits = target.is_int and flow.program.roles.get(target, name) == name
        return is_unset and fits and target not in served
    is_own = any(use.statement.varies for use in writes)
    is_missing = target.depth and not (all(target.extents) or target.is_parameter or writes)
    return is_free and not is_own and not is_missing


def _pair_off(unpaired: list[tuple[int, _Draft]], key: int, draft: _Draft) -> int | None:
    """Take the draft's partner from `unpaired` and return its key, or else add the draft."""
    for at, (_, other) in enumerate(unpaired):
        if _are_pair(draft, other):
            return unpaired.pop(at)[0]
    unpaired.append((key, draft))
    return None
