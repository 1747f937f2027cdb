"""Broadcasts, scatters, gathers and reductions: from the values that ranks lack, to their lines."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from irgraph.tools.suggest.mpi import pairing
from irgraph.tools.suggest.mpi.blocks import Block, Who
from irgraph.tools.suggest.mpi.flow import RANK, SIZE, Flow
from irgraph.tools.suggest.mpi.lengths import (
    grouped,
    is_share,
    is_split,
    length,
    product,
    ratio,
    swept,
)
from irgraph.tools.suggest.mpi.needs import Need, Site, communicator, datatype, need, ready, site
from irgraph.tools.suggest.mpi.operators import reduction
from irgraph.tools.suggest.mpi.pairing import Pair, assigned, is_blank, is_unused, suppliers
from irgraph.tools.suggest.mpi.variables import Access, Use, Variable, is_zero

# The weight that a pair needs, by how its target starts out.
_UNSET, _ZEROED, _CONVINCING, _CONSTANT = 3, 4, 5, 5.5


def collectives(flow: Flow, served: Collection[Variable | None]) -> list[Need]:
    """`served` get their values in another way."""
    known = dict.fromkeys([*flow.uses, *flow.parameters()])
    targets = [each for each in known if each not in served and not each.is_jagged]
    targets = [each for each in targets if not flow.select(each, Who.ALL, Access.MESSAGE)]
    found = [each for target in targets for each in _broadcast(flow, target)]
    broadcast = {each.target for each in found}
    pairs = assigned(
        pair for each in targets if each not in broadcast for pair in _pairs(flow, each)
    )
    spent, met = {pair.write.statement for pair in pairs}, {pair.read for pair in pairs}
    shares = [each for each in _unused_shares(flow) if each.statement not in spent]
    refills = (pair for write in shares for each in targets for pair in _refills(flow, write, each))
    pairs += assigned(pair for pair in refills if pair.read not in met)
    for pair in sorted(pairs, key=lambda pair: (pair.source.declaration.at, pair.read.at)):
        found += _transfer(flow, pair)
    left = set(targets) - {pair.source for pair in pairs}
    return found + [
        each for write in shares if write.variable in left for each in _in_place(flow, write)
    ]


def _broadcast(flow: Flow, variable: Variable) -> list[Need]:
    found = pairing.stale(flow, variable)
    if found is None or _is_counter(flow, found[1]):
        return []
    count = product(variable.extents) or length(flow, variable)
    arguments = [variable.address(), count, datatype(variable.type), flow.root]
    return need(placed(flow, b"MPI_Bcast", arguments, *found), 0.85, variable) if count else []


def _pairs(flow: Flow, target: Variable) -> Iterator[Pair]:
    is_output = (
        target.is_parameter and target.depth == 1 and not target.uses and target.type != b"char"
    )
    read = pairing.handed_back(flow, target) if is_output else pairing.unmet(flow, target, Who.ALL)
    if read is None:
        return
    found = list(suppliers(flow, read, read.at, Who.ALL))
    least: float = _ZEROED if is_output else _UNSET
    if has_start := is_blank(flow, target):
        least = _ZEROED if is_zero(target.initial) else _CONSTANT
        for loop in read.statement.loops()[-1:]:  # the read may be of the last iteration's result
            late = replace(read, at=loop.blocks[0].end)
            later = suppliers(flow, late, late.at, Who.ALL)
            found += [
                each for each in later if each.write.at > read.at and each.weight >= _CONVINCING
            ]
    for pair in found:
        source = pair.source
        is_rooted = not flow.writes(source, Who.WORKERS) and not flow.is_given(source)
        if is_rooted and not (source.depth and read.who & Who.WORKERS):
            continue
        is_doubtful = source.depth and (not target.depth or _is_counter(flow, read))
        if is_doubtful and not is_split(flow, source, target, read.at):
            continue
        is_needed = not has_start or is_unused(flow, pair.write) or pair.weight >= _CONVINCING
        if (weight := pair.weight + 2 * is_rooted) >= least and is_needed:
            yield replace(pair, weight=weight)


def _is_counter(flow: Flow, read: Use) -> bool:
    return is_blank(flow, read.variable) and read.operator in (b"+=", b"++")


def _unused_shares(flow: Flow) -> Iterator[Use]:
    for variable in flow.uses:
        writes = flow.writes(variable, Who.WORKERS) if variable.depth else []
        if any(use.statement.varies for use in writes) and is_unused(flow, writes[-1], Who.WORKERS):
            yield writes[-1]


def _refills(flow: Flow, write: Use, target: Variable) -> Iterator[Pair]:
    """The share may belong in an array that has old values and is read again."""
    reads, loops = flow.reads(target, Who.ROOT), write.statement.loops()
    if reads and is_split(flow, target, write.variable, write.at):
        read = pairing.next_read(flow, target, loops[-1].end if loops else write.at)
        if len(loops) > 1 and any(loops[-1] in use.statement.loops() for use in reads):
            read = replace(reads[0], at=loops[-1].blocks[0].end)
        pairs = suppliers(flow, read, read.at, Who.WORKERS) if read else ()
        yield from (each for each in pairs if each.write is write)


def _in_place(flow: Flow, write: Use) -> list[Need]:
    """Each rank has filled its own rows of an array, and the root reads it from the start."""
    array, (first, count) = write.variable, swept(flow, write)
    read = (
        pairing.next_read(flow, array, write.statement.loops()[-1].end) if first and count else None
    )
    if read is None or swept(flow, read)[0] or not is_share(flow, first, write.at):
        return []
    rank, shape = flow.holder(RANK, read.at), [count, datatype(array.type)]
    own = b"%b == %b ? MPI_IN_PLACE : %b" % (rank, flow.root, array.address(first))
    arguments = [own, *shape, array.address(), *shape, flow.root]
    return need(placed(flow, b"MPI_Gather", arguments, write, read), 0.55, array)


def _transfer(flow: Flow, pair: Pair) -> list[Need]:
    source, target = pair.source, pair.target
    to_all = _reaches_workers(flow, target, set())
    proportion, writes = ratio(flow, source, target, pair.read.at), flow.writes(source, Who.WORKERS)
    is_part = any(use.statement.varies for use in writes)
    is_part |= source.is_parameter and bool(target.uses) and not to_all
    is_part |= proportion < 0.5 and (bool(writes) or source.is_parameter)
    if source.depth and pair.read.who & Who.WORKERS and (proportion > 2 or not is_part):
        return _scatter(flow, pair)
    is_alike = proportion == 1 or (source.extents == target.extents and not proportion < 1)
    if not target.depth or (is_alike if source.depth else flow.is_result(target)):
        return _reduce(flow, pair, to_all)
    return _gather(flow, pair, to_all)


def _scatter(flow: Flow, pair: Pair) -> list[Need]:
    source, target, kind = pair.source, pair.target, datatype(pair.target.type)
    count = length(flow, target, Who.WORKERS) or _local_count(flow)
    if not count and all(source.extents) and (size := flow.holder(SIZE, pair.read.at)):
        count = b"%b / %b" % (grouped(product(source.extents)), size)
    table = _table(flow, pair)
    arguments = [source.address(), *(table or [count]), kind, target.address(), count, kind]
    return _need(flow, pair, b"MPI_Scatter" + b"v" * bool(table), [*arguments, flow.root])


def _gather(flow: Flow, pair: Pair, to_all: bool) -> list[Need]:
    source, target, kind = pair.source, pair.target, datatype(pair.target.type)
    count, table = length(flow, source, Who.WORKERS) or _local_count(flow), _table(flow, pair)
    first = swept(flow, pair.write)[0] if source.depth else b""
    if halo := re.fullmatch(rb"\(?(\w+) ?\+ ?2\)?", count):  # a cell of each neighbour's
        first, count = b"1", halo[1]
    arguments = [source.address(first), count, kind, target.address(), *(table or [count]), kind]
    name = (b"MPI_Allgather" if to_all else b"MPI_Gather") + b"v" * bool(table)
    return _need(flow, pair, name, arguments if to_all else [*arguments, flow.root])


def _reduce(flow: Flow, pair: Pair, to_all: bool) -> list[Need]:
    source, target = pair.source, pair.target
    count = product(source.extents) or length(flow, source, Who.WORKERS) if target.depth else b"1"
    operator = reduction(flow, source, target)
    arguments = [source.address(), target.address(), count, datatype(target.type)]
    arguments += [operator or b"MPI_SUM", *[flow.root] * (not to_all)]
    found = _need(flow, pair, b"MPI_Allreduce" if to_all else b"MPI_Reduce", arguments)
    return [replace(each, guesses_operator=not operator) for each in found]


def _need(flow: Flow, pair: Pair, name: bytes, arguments: list[bytes]) -> list[Need]:
    sites = placed(flow, name, arguments, pair.write, pair.read) if all(arguments) else []
    return need(sites, min(0.4 + pair.weight / 16, 0.92), pair.target)


def _local_count(flow: Flow) -> bytes:
    return next((it.name for it in flow.parameters() if it.sounds_local and not it.depth), b"")


def _table(flow: Flow, pair: Pair) -> list[bytes]:
    """The counts and displacements, where the program has worked out unequal shares."""
    buffers = (pair.source, pair.target)
    arrays = (
        each for each in flow.visible(pair.read.at) if each.depth == 1 and each.type == b"int"
    )
    names = [each.name for each in arrays if each not in buffers and flow.writes(each)]
    counts = [name for name in names if re.search(rb"(?i)count|cnt|size|len", name)]
    starts = [name for name in names if re.search(rb"(?i)disp|off|start", name)]
    side = -1 if pair.read.who is Who.ROOT else 0  # a gather's are declared after a scatter's
    return [counts[side], starts[side]] if counts and starts and buffers[0].depth else []


def _reaches_workers(flow: Flow, variable: Variable, seen: set[Variable]) -> bool:
    """Whether a wrong value on the other ranks would show."""
    seen.add(variable)
    for read in flow.reads(variable, Who.WORKERS):
        statement = read.statement
        results = {use.variable for use in flow.own[statement] if use.access is Access.WRITE}
        if statement.keyword or statement.loops() or not results:
            return True
        for each in results - seen:
            if each.depth or each.sounds_local or _reaches_workers(flow, each, seen):
                return True
    return False


def placed(
    flow: Flow, name: bytes, arguments: Sequence[bytes], write: Use, read: Use
) -> list[Site | None]:
    """After its inputs are set and before its use: where all ranks pass, or else on each side."""
    arguments = [*arguments, communicator(flow)]
    after, limit = ready(flow, arguments, read.at), read.statement
    before = limit.blocks[0].end if limit.keyword == b"do" else read.at
    freeing = b"free(%b);" % write.variable.name
    for each in flow.statements:
        if (
            each.first == b"free"
            and write.at < each.start < before
            and flow.text(each.head) == freeing
        ):
            before, limit = each.start, each
    for block in flow.block_at(max(after, flow.body.start)).outward():
        gaps = block.gaps(after, before)
        if block.is_shared and block.holds(before) and gaps and write.at <= after:
            return [site(flow, name, arguments, gaps)]
    branches = (each.blocks for each in limit.around() if each.block.who is Who.ALL)
    sides = [side for blocks in branches for side in blocks if side.who is not Who.ALL]
    if len(sides) != 2:
        return []
    return [_in_branch(flow, name, arguments, write, read, side) for side in sides]


def _in_branch(
    flow: Flow, name: bytes, arguments: Sequence[bytes], write: Use, read: Use, side: Block
) -> Site | None:
    target, start = read.variable, write.at if side.who is Who.ROOT else 0
    reads = (use.at for use in flow.reads(target, side.who) if side.holds(use.at))
    before = next((at for at in reads if at > start), side.end)
    gaps = side.gaps(ready(flow, arguments, before, side.who), before)
    if target not in flow.named(target.name, before):
        arguments = [b"NULL" if each == target.address() else each for each in arguments]
    return site(flow, name, arguments, gaps[:1])
