"""Sends and receives, always in pairs: between the root and other ranks, or round a ring."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from irgraph.tools.suggest.mpi.blocks import Block, Statement, Who
from irgraph.tools.suggest.mpi.flow import NAME, RANK, SIZE, Flow
from irgraph.tools.suggest.mpi.lengths import product
from irgraph.tools.suggest.mpi.needs import RECV, SEND, End, Need, communicator, last_gaps, message
from irgraph.tools.suggest.mpi.pairing import stale
from irgraph.tools.suggest.mpi.rounds import Round, collected, handed_out, round_of
from irgraph.tools.suggest.mpi.variables import Access, Use


def messages(flow: Flow) -> list[Need]:
    sides = dict(_workers_branches(flow))
    loops = [loop for each in flow.statements if (loop := round_of(flow, each))]
    loops = [each for each in loops if each.body.gaps(-1, each.body.end)]
    found: list[Need] = []
    for loop in loops if sides else ():
        around, start = loop.statement.around(), loop.statement.start
        side = min(sides, key=lambda each: (sides[each] not in around, abs(each.start - start)))
        served, sent = {each.target for each in found}, {each.sites[0] for each in found}
        new = list(handed_out(flow, loop, side, served)) or collected(flow, loop, side)
        # A later loop over the ranks goes through what has arrived.
        found += [each for each in new if each.sites[0] not in sent]
    if sides and not loops:
        found += _without_loop(flow, *next(iter(sides.items())))
    return _missing(flow, found)


def _workers_branches(flow: Flow) -> Iterator[tuple[Block, Statement]]:
    for statement in flow.statements:
        for block in statement.blocks if statement.block.who is Who.ALL else ():
            is_else_if = (
                not block.is_braced and block.statements and block.statements[0].keyword == b"if"
            )
            owner = block.statements[0] if is_else_if else statement
            side = owner.blocks[0] if is_else_if else block
            if block.who is Who.WORKERS and side.gaps(-1, side.end):
                yield side, owner


def _without_loop(flow: Flow, side: Block, owner: Statement) -> list[Need]:
    rank, size = flow.holder(RANK, side.start), flow.holder(SIZE, side.start)
    single = re.fullmatch(rank + rb" ?== ?([1-9]\d*)", flow.text(owner.head))
    peer = single[1] if single else b""
    neighbour = rb"\b%b ?(\+ ?%b ?)?[-+] ?1\b(?! ?\) ?\*)" % (rank, size)
    text = flow.text(range(flow.body.start, flow.body.end))
    if not peer and not (size and re.search(neighbour, text)):
        return []
    reads = [found[1] for each in flow.uses if (found := stale(flow, each))]
    passed = [
        each for read in reads if side.holds(read.at) for each in _passed_on(flow, read, side, peer)
    ]
    branches = (each for each in owner.around() if peer and each.blocks[0].who is Who.ROOT)
    rounds = [Round(each, each.blocks[0], b"", peer) for each in branches]
    return passed or [each for turn in rounds for each in collected(flow, turn, side)]


def _passed_on(flow: Flow, read: Use, side: Block, peer: bytes) -> Iterator[Need]:
    """From the root to `peer` and perhaps back, or without one from each rank to the next."""
    variable = read.variable
    rank, size = flow.holder(RANK, side.start), flow.holder(SIZE, side.start)
    uses = flow.select(variable, Who.ROOT, Access.WRITE, Access.BLANK)
    writes = [use for use in uses if use.who is Who.ROOT]
    homes = [each for each in writes[0].statement.block.outward() if each.who is Who.ROOT]
    if not homes:
        return
    home, count = homes[-1], product(variable.extents) if variable.depth else b"1"
    ahead, behind = (
        (peer, flow.root) if peer else (b"(%b + 1) %% %b" % (rank, size), rank + b" - 1")
    )
    leaving = home.gaps(max(use.at for use in writes if home.holds(use.at)), home.end)
    receiver = End(variable, side.gaps(-1, read.at)[::-1], behind, count)
    yield from message(flow, End(variable, leaving, ahead, count), receiver, 0.7)
    later = [use for use in flow.reads(variable) if use.who is Who.ROOT and use.at > writes[-1].at]
    if not peer or (later and any(side.holds(use.at) for use in flow.writes(variable))):
        later = [use for use in later if use.statement.loops() == writes[-1].statement.loops()]
        block, before = (later[-1].statement.block, later[-1].at) if later else (home, home.end)
        receiver = End(variable, block.gaps(-1, before)[::-1], peer or size + b" - 1", count)
        sender = End(variable, last_gaps(side), behind if peer else ahead, count)
        yield from message(flow, sender, receiver, 0.7)


def _missing(flow: Flow, found: Sequence[Need]) -> list[Need]:
    """Without the calls that are written already, and with the tags of those."""
    written = flow.program.calls(flow.body, SEND, RECV)
    world, kept = communicator(flow), []
    for need in found:
        sites, tag = [], b"0"
        for site in need.sites:
            block = flow.block_at(flow.outline.token_on(site.line))
            buffer = NAME.findall(site.statement)[1]
            alike = (
                at for at in written if block.holds(at) and flow.outline.words[at] == site.name
            )
            twin = next((at for at in alike if buffer in NAME.findall(written[at][0])), None)
            if twin is None:
                sites.append(site)
            else:
                tag = next((each for each in written.pop(twin)[4:5] if each != b"MPI_ANY_TAG"), tag)
        old, new = b", 0, " + world, b", %b, %b" % (tag, world)
        tagged = (replace(each, statement=each.statement.replace(old, new)) for each in sites)
        kept.append(replace(need, sites=tuple(tagged)))
    # Calls that fit no pair found here follow a scheme that more messages would only upset.
    return [replace(each, sites=()) for each in kept] if written else kept
