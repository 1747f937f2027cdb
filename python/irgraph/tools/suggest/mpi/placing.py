"""Places a collective call: after its inputs are set, before its use, where all ranks pass."""

from collections.abc import Sequence

from irgraph.tools.suggest.mpi.blocks import Block, Who
from irgraph.tools.suggest.mpi.flow import Flow
from irgraph.tools.suggest.mpi.needs import Site, communicator, site
from irgraph.tools.suggest.mpi.variables import Access, Use


def ready(flow: Flow, arguments: Sequence[bytes], before: int, who: Who = Who.ALL) -> int:
    """The token after which every variable in the arguments is declared, allocated and set."""
    found = [0]
    for variable in flow.named(b" ".join(arguments), before):
        uses = flow.select(variable, who, Access.WRITE, Access.BLANK, Access.ALLOCATE)
        found += [variable.declaration.at, *(use.at for use in uses if use.at < before)]
    return max(found)


def placed(
    flow: Flow, name: bytes, arguments: Sequence[bytes], write: Use, read: Use
) -> list[Site | None]:
    """Once where all ranks pass, or else once on each side of a branch."""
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
