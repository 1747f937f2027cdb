"""Whether a program is written for several ranks, or would only do all its work on each."""

import re
from pathlib import Path

from irgraph.tools.suggest.libclang import is_cxx
from irgraph.tools.suggest.mpi.blocks import Statement, Who
from irgraph.tools.suggest.mpi.flow import RANK, SIZE, Flow, Program
from irgraph.tools.suggest.mpi.needs import EXITS
from irgraph.tools.suggest.mpi.rules import survey
from irgraph.tools.suggest.mpi.variables import Access

_MOVES_DATA = re.compile(
    rb"MPI_\w*?(send|recv|bcast|reduce|scatter|gather|alltoall|scan)\w*|MPI_(Put|Get|File_open)",
    re.I,
)
_PRINTS = re.compile(rb"f?printf|f?puts|print(ln)?|c(out|err|log)")


def splits_work(path: Path, text: bytes) -> bool:
    """It does if it passes messages already, or if the rank or the size steers its work."""
    program, _ = survey(text, is_cxx(path))
    if any(map(_MOVES_DATA.fullmatch, program.document.names)):
        return True
    flows = program.flows.values()
    return _has_rank(program) and any(_splits(it, each) for it in flows for each in it.statements)


def _has_rank(program: Program) -> bool:
    """In a serial program, a lone `int id = 0` or a parameter `rank` is no rank of MPI's."""
    has_size = SIZE in program.roles.values()
    is_library = b"main" not in program.flows and b"mpi" in program.document.text.lower()
    return any(
        is_library
        if each.is_parameter
        else has_size or not (each.initial and each in program.unasked)
        for each, role in program.roles.items()
        if role == RANK
    )


def _splits(flow: Flow, statement: Statement) -> bool:
    if statement.first in EXITS or statement.first.startswith(b"MPI_"):
        return False
    reads = [use for use in flow.own[statement] if use.access is Access.READ]
    # If it is passed to a parameter that then has its role, the callee's statements tell.
    kept = (use for use in reads if flow.program.parameter_for(use) not in flow.program.roles)
    roles = {flow.program.roles.get(use.variable) for use in kept}
    if statement.block.who is Who.WORKERS:
        # To print one's own rank is no share of the work, but to print what another sent is.
        is_data = any(use.variable not in flow.program.roles for use in reads)
        return is_data or not (statement.keyword or _PRINTS.fullmatch(statement.first))
    if statement.keyword == b"if":
        return RANK in roles and all(block.who is Who.ALL for block in statement.blocks)
    return not _PRINTS.fullmatch(statement.first) and not roles.isdisjoint((RANK, SIZE))
