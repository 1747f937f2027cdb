"""Which operator combines the ranks' results, from how each rank computes its own."""

import re

from irgraph.tools.suggest.mpi.flow import NAME, Flow
from irgraph.tools.suggest.mpi.variables import Use, Variable

_BITWISE = {b"^=": b"MPI_BXOR", b"|=": b"MPI_BOR", b"&=": b"MPI_BAND"}


def extreme(name: bytes) -> bytes:
    if re.search(rb"(?i)max|largest|highest|slowest", name):
        return b"MPI_MAX"
    return (
        b"MPI_MIN" if re.search(rb"(?i)(?<!ter)min(?!e|us|g|at|or)|smallest|lowest", name) else b""
    )


def reduction(flow: Flow, source: Variable, target: Variable) -> bytes:
    """The operator, if anything tells it."""
    is_product = any(re.search(rb"(?i)prod|fact", each.name) for each in (source, target))
    found = extreme(target.name) or operator(flow, source) or extreme(source.name)
    return found or b"MPI_PROD" * (is_product and source.type not in (b"double", b"float"))


def operator(flow: Flow, variable: Variable, depth: int = 0) -> bytes:
    """How the rank itself accumulates it, if it does."""
    name = re.escape(variable.name) + rb"\b(?:\[[^]]*\])*"
    writes = flow.writes(variable)
    for write in sorted(writes, key=lambda use: (not use.statement.loops(), -use.at)):
        value, owner = write.value, write.statement.block.owner
        is_looped, is_own = bool(write.statement.loops()), re.search(rb"\b" + name, value)
        condition = flow.text(owner.head) if owner and owner.keyword == b"if" else b""
        adds = re.search(rb"^%b ?[-+]|\+ ?%b$" % (name, name), value)
        multiplies = re.search(rb"^\(?%b ?\*|\* ?%b$" % (name, name), value)
        if write.operator in (b"+=", b"++", b"-=") or adds:
            return b"MPI_SUM"
        if is_looped and (write.operator == b"*=" or multiplies):
            return b"MPI_PROD"
        if write.operator in _BITWISE:
            return _BITWISE[write.operator]
        if is_own and b"?" in value:
            condition, _, choices = value.partition(b"?")
            if re.match(rb" ?\(?" + name, choices):
                condition = condition.translate(bytes.maketrans(b"<>", b"><"))
        elif is_own and b"(" in value and (chosen := extreme(value.partition(b"(")[0])):
            return chosen
        if found := re.search(rb"([<>])=? ?\*?%b|\b%b ?([<>])" % (name, name), condition):
            return b"MPI_MAX" if found[1] == b">" or found[2] == b"<" else b"MPI_MIN"
        if condition and value in (b"0", b"false") and variable.initial in (b"1", b"true"):
            return b"MPI_LAND"
        if condition and is_looped and (value in (b"1", b"true") or variable.initial == b"-1"):
            return b"MPI_MAX" if variable.type == b"int" else b"MPI_LOR"
        if depth < 3 and (inherited := _inherited(flow, write, depth + 1)):
            return inherited
    return b""


def _inherited(flow: Flow, write: Use, depth: int) -> bytes:
    """From the variable that it copies, or from the function that computes it."""
    name = write.call[0] or write.value.partition(b"(")[0].strip()
    callee = flow.program.flows.get(name)
    if callee is None:
        copied = flow.named(name, write.at) if NAME.fullmatch(name) else []
        return operator(flow, copied[0], depth) if copied else b""
    returns = (each for each in callee.statements if each.first == b"return")
    results = [use.variable for each in returns for use in callee.own[each]]
    results = callee.parameters()[write.call[2] :][:1] if write.call[0] else results
    return next(filter(None, (operator(callee, each, depth) for each in results)), extreme(name))
