"""The calls that move no data: start and end, rank and size, clocks and barriers."""

import re
from collections.abc import Iterator

from irgraph.tools.suggest.mpi.blocks import Block, Statement, Who
from irgraph.tools.suggest.mpi.flow import RANK, Flow, Program
from irgraph.tools.suggest.mpi.needs import EXITS, Need, communicator, last_gaps, need, site
from irgraph.tools.suggest.mpi.pairing import is_status, unmet
from irgraph.tools.suggest.mpi.variables import Access, Variable, is_zero

_INITS = (b"MPI_Init", b"MPI_Init_thread")
_START = re.compile(rb"start|begin|init|tic|^t_?[01]$|time_?[01]$", re.I)
_CLOCK = re.compile(rb"start|begin|end|stop|finish|time|^t_?\d$|^t[io]c", re.I)


def opening(program: Program) -> list[Need]:
    """Init, and the questions that follow it."""
    main, found = program.flows.get(b"main"), []
    for variable in sorted(program.unasked, key=program.roles.__getitem__):
        if flow := program.home_of(variable):
            arguments, gaps = [communicator(flow), variable.address()], _early_gaps(flow, variable)
            query = site(flow, program.roles[variable], arguments, gaps)
            found += need([query], program.unasked[variable], variable)
    asked = [program.outline.token_on(each.sites[0].line) for each in found]
    for flow in program.flows.values():
        found += _processor_name(flow, max(filter(flow.body.holds, asked), default=0))
    if not main or program.document.names.intersection(_INITS):
        return found
    return _init(main, [at for at in asked if main.body.holds(at)]) + found


def _init(main: Flow, asked: list[int]) -> list[Need]:
    """It sets the status variable, if the program checks one before setting it."""
    firsts = (uses[0] for each, uses in main.uses.items() if uses and is_status(each))
    checks = [use for use in firsts if use.access is Access.READ][:1]
    users = (each.start for each in main.statements if _uses_mpi(main, each))
    limits = [*asked, *users, *(use.at for use in checks)]
    gaps = main.body.gaps(-1, min(limits))[::-1] if limits else _early_gaps(main)
    statuses = [use.variable for use in checks if gaps and use.variable.declaration.at < gaps[0]]
    names = [b"&" + each.name for each in main.parameters()[:2]]
    arguments = names if len(names) == 2 else [b"NULL", b"NULL"]
    result, gaps = (statuses[0].name, gaps[:1]) if statuses else (b"", gaps)
    return need([site(main, b"MPI_Init", arguments, gaps, result)], 0.95)


def _uses_mpi(main: Flow, statement: Statement) -> bool:
    flows, asked = main.program.flows, [each.declaration.at for each in main.program.unasked]
    called = [main.outline.words[at] for at in statement.head if main.outline.word(at + 1) == b"("]
    bodies = [flows[name].body for name in called if name in flows]
    is_asking = any(body.holds(at) for body in bodies for at in asked)
    return is_asking or any(name.startswith(b"MPI_") for name in called)


def _early_gaps(flow: Flow, variable: Variable | None = None) -> list[int]:
    """Between the variable's declaration and the first work that follows it, the last first."""
    reads = flow.reads(variable) if variable else []
    blanks = flow.select(variable, Who.ALL, Access.BLANK) if variable else []
    at = variable.declaration.at if variable else 0
    after = max([at, *flow.program.calls(flow.body, *_INITS), *(use.at for use in blanks[:1])])
    block = flow.block_at(at)
    work = (each.start for each in block.statements if each.start > after and _is_work(flow, each))
    limit = reads[0].at if reads else last_gaps(block)[0]
    return block.gaps(after, min(limit, next(work, limit)))[::-1]


def _is_work(flow: Flow, statement: Statement) -> bool:
    """Anything but a declaration that has no use for the rank or the size."""
    read = {use.variable for use in flow.own[statement] if use.access is Access.READ}
    declares = not statement.keyword and flow.program.variables.at.keys() & statement.head
    return not declares or not read.isdisjoint(flow.program.roles)


def _processor_name(flow: Flow, asked: int) -> list[Need]:
    if b"MPI_Get_processor_name" in flow.program.document.names:
        return []
    unset = [each for each in flow.visible(flow.body.end - 1) if not flow.writes(each)]
    names = [
        each for each in unset if each.extents == [b"MPI_MAX_PROCESSOR_NAME"] and flow.reads(each)
    ]
    lengths = [each for each in unset if each.type == b"int" and b"len" in each.name.lower()]
    if not names or not lengths:
        return []
    name, length = names[0], lengths[0]
    last = max(name, length, key=lambda each: each.declaration.at)
    early = (gap - 1 for gap in _early_gaps(flow, last)[:1])
    after = max(last.declaration.at, flow.outline.previous_code(asked), *early)
    gaps = flow.body.gaps(after, flow.reads(name)[0].at)
    call = site(flow, b"MPI_Get_processor_name", [name.name, length.address()], gaps[:1])
    return need([call], 0.9, name)


def clocks(flow: Flow) -> Iterator[Need]:
    """Unset numbers with such names, of which one is taken from another."""
    for variable in flow.uses:
        is_clock = (
            variable.type == b"double" and not variable.depth and _CLOCK.search(variable.name)
        )
        is_unset = is_clock and is_zero(variable.initial) and not flow.writes(variable)
        if not is_unset or not (read := unmet(flow, variable, Who.ALL)):
            continue
        at, gaps = variable.declaration.at, []
        if flow.outline.word(read.at + 1) == b"-":
            gaps = read.statement.block.gaps(at, read.at)
        elif flow.outline.word(read.at - 1) == b"-" and _START.search(variable.name):
            loops = (each for each in flow.statements if each.keyword == b"for" and each.start > at)
            work = next((each.top.start for each in loops if each.block.who is Who.ALL), read.at)
            gaps = flow.block_at(at).gaps(at, min(work, read.at))
        yield from need([site(flow, b"MPI_Wtime", [], gaps[-1:], variable.name)], 0.6, variable)


def barriers(flow: Flow) -> Iterator[Need]:
    """In a loop in which the ranks take turns."""
    for loop in flow.statements:
        turn = re.search(rb"(\w+) ?=", flow.text(loop.head)) if loop.keyword == b"for" else None
        if turn and (body := loop.blocks[0]).is_shared and len(body.statements) == 1:
            condition = {flow.outline.words[at] for at in body.statements[0].head}
            is_turn = condition == {turn[1], b"==", flow.holder(RANK, loop.start)}
            if is_turn and not flow.program.calls(body, b"MPI_Barrier"):
                call = site(flow, b"MPI_Barrier", [communicator(flow)], last_gaps(body))
                yield from need([call], 0.7)


def closing(main: Flow) -> Iterator[Need]:
    """Finalize, before each way out of `main` that all ranks take."""
    program = main.program
    reads = (use.at for each in program.roles for use in main.reads(each))
    asked = min(reads, default=main.body.end)
    exits = (each for each in main.statements if each.first in EXITS and each.start > asked)
    early = [each.block for each in exits if each.block is not main.body]
    final = [
        at
        for flow in program.flows.values()
        for at in program.calls(flow.body, b"MPI_Finalize")
        if not _leaves_early(flow, flow.block_at(at))
    ]
    for block in dict.fromkeys(early):
        is_ended = program.calls(block, b"MPI_Finalize", b"MPI_Abort")
        is_late = any(main.body.start < at < block.start for at in final)
        if block.is_shared and not (is_ended or is_late):
            yield from need([site(main, b"MPI_Finalize", [], last_gaps(block)[:1])], 0.55)
    if not final:
        yield from need([site(main, b"MPI_Finalize", [], last_gaps(main.body)[:1])], 0.95)


def _leaves_early(flow: Flow, block: Block) -> bool:
    return block is not flow.body and any(each.first in EXITS for each in block.statements)
