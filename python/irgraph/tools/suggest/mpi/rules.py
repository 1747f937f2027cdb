"""Where MPI calls belong, by rules on the tokens alone."""

from collections.abc import Sequence
from functools import lru_cache

from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.mpi import lifecycle
from irgraph.tools.suggest.mpi.collectives import collectives
from irgraph.tools.suggest.mpi.flow import Program
from irgraph.tools.suggest.mpi.messages import messages
from irgraph.tools.suggest.mpi.needs import Call, Need


def predict(document: Document) -> list[Call]:
    """In the order of their lines, each with a draft."""
    calls = [
        Call(site.line, site.name, need.score, site.statement)
        for need in survey(document.text, document.cxx)[1]
        for site in need.sites
    ]
    return sorted(calls, key=lambda call: call.line)


@lru_cache(1)
def survey(text: bytes, cxx: bool) -> tuple[Program, Sequence[Need]]:
    """Filling asks for the same text as predicting."""
    program = Program(Document(text, cxx=cxx))
    return program, _needs(program)


def _needs(program: Program) -> list[Need]:
    """Those that share a line are in the order in which they must run."""
    found = lifecycle.opening(program)
    for flow in program.flows.values():
        clocks, pairs = list(lifecycle.clocks(flow)), messages(flow)
        served = {each.target for each in (*found, *clocks, *pairs)}
        found += [*collectives(flow, served), *pairs, *lifecycle.barriers(flow), *clocks]
    main = program.flows.get(b"main")
    return [*found, *(lifecycle.closing(main) if main else ())]
