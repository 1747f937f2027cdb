"""Finds loops in which the root sends to each worker in turn, or receives from each."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from irgraph.tools.suggest.mpi import pairing
from irgraph.tools.suggest.mpi.blocks import Block, Statement, Who
from irgraph.tools.suggest.mpi.flow import NAME, SIZE, Flow
from irgraph.tools.suggest.mpi.lengths import bounds, is_split, length, product, swept
from irgraph.tools.suggest.mpi.needs import End, Need, last_gaps, message, ready
from irgraph.tools.suggest.mpi.pairing import Pair, assigned, is_blank, is_unused, suppliers, unmet
from irgraph.tools.suggest.mpi.variables import Access, Use, Variable

_POSITION = re.compile(rb"(?i)off|start|ind|idx|pos|first|begin|^lo(w|$)|disp")


@dataclass(frozen=True, slots=True)
class Round:
    """Where the root deals with the rank `peer`: mostly the body of a loop over the workers."""

    statement: Statement
    body: Block
    index: bytes
    peer: bytes


def round_of(flow: Flow, loop: Statement) -> Round | None:
    found = bounds(flow, loop) if loop.block.who is Who.ROOT else None
    if not found:
        return None
    (index, first, count), body, size = found, loop.blocks[0], flow.holder(SIZE, loop.start)
    for inner in body.statements[:1] if count == size else ():
        if inner.blocks and re.fullmatch(rb"%b ?(!=|>) ?\w+" % index, flow.text(inner.head)):
            return Round(loop, inner.blocks[0], index, index)
    limits = [use.value for each in flow.named(count, loop.start) for use in flow.writes(each)]
    is_over_workers = size + b"-1" in [each.replace(b" ", b"") for each in (count, *limits)]
    peer = {b"1": index, b"0": index + b" + 1"}.get(first)
    return Round(loop, body, index, peer) if peer and is_over_workers else None


def handed_out(
    flow: Flow, loop: Round, side: Block, served: Collection[Variable | None]
) -> Iterator[Need]:
    """`side` is the workers' branch. Single values go first, since they may be the counts."""
    sources = {} if _is_collecting(flow, loop) else _inputs(flow, loop, side, served)
    names = {read.variable.name: each.name for read, each in sources.items() if not each.depth}
    counts = {use.variable for use in _inside(flow, loop, Access.WRITE)} | flow.shares
    for read in sorted(sources, key=lambda use: (use.variable.depth > 0, use.at)):
        source, target = sources[read], read.variable
        count, first = length(flow, target, Who.WORKERS), swept(flow, read)[0] * (source is target)
        sent, offset = NAME.sub(lambda found: names.get(found[0], found[0]), count), b""
        is_counted = not counts.isdisjoint(flow.named(sent, loop.body.end))
        if source.depth and (source is not target or first or is_counted):
            offset = _slice(flow, loop, sent, source)
        else:
            sent = count = product(target.extents) or count
        before = min(read.at, side.end)
        gaps = side.gaps(ready(flow, [target.name, count, first], before, Who.WORKERS), before)
        sender = End(source, _gaps(flow, loop, loop.body.end), loop.peer, sent, offset)
        yield from message(flow, sender, End(target, gaps, flow.root, count, first), 0.7)


def collected(flow: Flow, loop: Round, side: Block) -> Iterator[Need]:
    frees = (each.start for each in side.statements if each.first in (b"free", b"delete"))
    last = next(frees, side.end)
    sending = [gap for gap in last_gaps(side) if gap <= last]
    sources = _results(flow, loop, side)
    for read in sorted(sources, key=lambda use: (sources[use].depth > 0, use.at)):
        source, target = sources[read], read.variable
        count, writes = length(flow, source, Who.WORKERS), flow.writes(source, Who.WORKERS)
        first = swept(flow, writes[-1])[0] if source.depth and writes else b""
        # The root may not know a worker's count, but a receive can offer more room than is used.
        is_known = not any(_is_workers_own(flow, each) for each in flow.named(count, last))
        room, offset = count if is_known else product(target.extents), b""
        is_indexed = loop.index in NAME.findall(read.subscript)
        if is_indexed and not source.depth:
            offset = read.subscript
        elif target.depth and target.type != b"char" and (is_indexed or read.at > loop.body.end):
            offset = _slice(flow, loop, count, target)
        receiver = End(target, _gaps(flow, loop, read.at), loop.peer, room, offset)
        yield from message(flow, End(source, sending, flow.root, count, first), receiver, 0.8)


def _is_workers_own(flow: Flow, variable: Variable) -> bool:
    is_unknown = not variable.initial and unmet(flow, variable, Who.ROOT)
    return bool(is_unknown) or any(use.differs for use in flow.writes(variable, Who.WORKERS))


def _is_collecting(flow: Flow, loop: Round) -> bool:
    reads, offset = _inside(flow, loop, Access.READ), _offset(flow, loop)
    totals = {use.variable.name for use in reads if use.operator in (b"+=", b"*=")} - {offset}
    return bool(totals) or any(unmet(flow, use.variable, Who.ROOT) is use for use in reads)


def _inputs(
    flow: Flow, loop: Round, side: Block, served: Collection[Variable | None]
) -> dict[Use, Variable]:
    """What the workers are waiting for, and where the root has it."""
    found: dict[Use, Variable] = {}
    pairs: list[Pair] = []
    for target in flow.uses:
        read = unmet(flow, target, Who.WORKERS) if target not in served else None
        rooted = [use for use in flow.writes(target) if use.who is Who.ROOT]
        is_near = rooted and loop.statement.top is rooted[0].statement.top
        if not read or read.at < side.start or not (side.holds(read.at) or is_near):
            continue
        others = list(suppliers(flow, read, loop.body.end, Who.ROOT))
        # The root copies its own share, and sends the others.
        copied = {use.value.partition(b"[")[0] for use in rooted}
        wholes = (each.source for each in others if each.source.name in copied)
        if whole := next((each for each in wholes if is_split(flow, each, target, read.at)), None):
            found[read] = whole
        elif rooted and rooted[0].at < loop.body.end and pairing.stale(flow, target):
            found[read] = target
        else:
            pairs += [each for pair in others if (each := _as_input(flow, loop, pair))]
    return found | {pair.read: pair.source for pair in assigned(pairs)}


def _as_input(flow: Flow, loop: Round, pair: Pair) -> Pair | None:
    source, target = pair.source, pair.target
    fits = bool(source.depth) == bool(target.depth) or is_split(flow, source, target, pair.read.at)
    is_position = source.name == _offset(flow, loop) and not _POSITION.search(target.name)
    if not fits or is_position or (pair.weight < 2 and is_blank(flow, target)):
        return None
    bonus = 2 * loop.body.holds(pair.write.at) + 4 * (source in flow.shares)
    return replace(pair, weight=pair.weight + bonus)


def _results(flow: Flow, loop: Round, side: Block) -> dict[Use, Variable]:
    """What the root is waiting for, and where a worker has it."""
    written = {use.variable for use in _inside(flow, loop, Access.WRITE)}
    is_idle = not loop.body.statements or _offset(flow, loop)
    found: dict[Use, Variable] = {}
    pairs: list[Pair] = []
    for target in flow.uses:
        read = pairing.next_read(flow, target, loop.body.start)
        is_barred = target in flow.program.roles or target.is_jagged or target.name == loop.index
        if not read or is_barred:
            continue
        if read.at > loop.body.end and not (target.depth and is_idle):
            continue
        own = [use for use in flow.writes(target, Who.WORKERS) if use.at < side.end and use.differs]
        if own and target not in written:
            if own[-1].statement.keyword != b"for" and is_unused(flow, own[-1], Who.WORKERS):
                found[read] = target
            continue
        is_unmet, is_free = unmet(flow, target, Who.ROOT) is read, is_idle or target not in written
        for pair in suppliers(flow, read, side.end, Who.WORKERS):
            source = pair.source
            fits = (target.depth or not source.depth) and pair.weight >= 3 * is_blank(flow, target)
            is_share = is_split(flow, target, source, read.at)
            is_part = is_share and is_unused(flow, pair.write, Who.WORKERS)
            if (is_unmet and fits) or (is_part and is_free):
                is_total = source in written and NAME.fullmatch(pair.write.value)
                bonus = -5 if is_total else is_unmet + 5 * _is_seed(flow, loop, source)
                pairs.append(replace(pair, weight=pair.weight + bonus))
    return found | {pair.read: pair.source for pair in assigned(pairs)}


def _is_seed(flow: Flow, loop: Round, source: Variable) -> bool:
    """The root starts from its own part of what it is about to receive."""
    reads = (use for use in flow.reads(source) if use.who is Who.ROOT and not use.is_printed)
    return any(use.statement.top is loop.statement.top for use in reads)


def _inside(flow: Flow, loop: Round, access: Access) -> list[Use]:
    return [use for each in loop.body.walk() for use in flow.own[each] if use.access is access]


def _offset(flow: Flow, loop: Round, count: bytes = b"") -> bytes:
    """The variable with which the loop steps through an array."""
    writes = (use for use in _inside(flow, loop, Access.WRITE) if not use.statement.keyword)
    values = {use.variable.name: use.value for use in writes if not use.variable.depth}
    names = [name for name in values if name not in NAME.findall(count)]
    scaled = [
        name for name in names if b"*" in values[name] and loop.index in NAME.findall(values[name])
    ]
    return next(iter([*filter(_POSITION.search, names), *scaled]), b"")


def _gaps(flow: Flow, loop: Round, before: int) -> list[int]:
    """Last first, up to where the loop moves its offset on to the next worker."""
    offset, reads = _offset(flow, loop), _inside(flow, loop, Access.READ)
    steps = (use.at for use in reads if use.variable.name == offset == use.statement.first)
    return loop.body.gaps(-1, min([before, *steps]))[::-1]


def _slice(flow: Flow, loop: Round, count: bytes, whole: Variable) -> bytes:
    """Where the current worker's part of `whole` starts."""
    if offset := _offset(flow, loop, count):
        is_row = whole.depth == 1 and b" * " in count and b"row" in offset.lower()
        return offset + b" * " + count.rpartition(b" * ")[2] if is_row else offset
    rows, position = count.removesuffix(b" * " + product(whole.extents[1:])), loop.peer
    if not _root_works(flow):
        position = loop.index + b" - 1" if loop.peer == loop.index else loop.index
    return product([position, rows]) if rows != b"1" else position


def _root_works(flow: Flow) -> bool:
    """Whether the shares are for all ranks, and not for the workers alone."""
    writes = (use for each in flow.shares for use in flow.writes(each) if not use.statement.varies)
    values, size = b" ".join(use.value for use in writes), flow.holder(SIZE, flow.body.end - 1)
    is_divided = re.search(rb"/ ?%b\b" % size, values)
    return bool(is_divided) or not re.search(rb"\b%b ?- ?1" % size, values)
