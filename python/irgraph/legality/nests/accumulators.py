"""Moves a running sum into the element that receives it, so that its loops can be reordered.

`s = 0; for (k...) s += ...; c[i][j] = s;` becomes the same with `c[i][j]` for `s`.
"""

from collections.abc import Iterator

from irgraph.legality.nests.model import Statement
from irgraph.legality.nests.sets import Sets
from irgraph.legality.nests.syntax import (
    Assign,
    Declare,
    Element,
    Node,
    Variable,
    substitute,
    with_children,
)


def move_accumulators(sets: Sets, nodes: tuple[Node, ...]) -> tuple[Node, ...]:
    """`nodes` are those from which the nest was extracted."""
    for variable, element in _moves(sets):
        nodes = substitute(_undeclare(nodes, variable), variable, element)
    return nodes


def _moves(sets: Sets) -> Iterator[tuple[Variable, Element]]:
    nest, taken = sets.nest, set[int]()
    for number, array in enumerate(nest.arrays):
        users = [s for s in nest.statements if any(a.place.array == number for a in s.accesses)]
        first, last = users[0], users[-1]
        span = range(first.number, last.number + 1)
        if (array.scope or 0) < 2 or first.domain != last.domain or not taken.isdisjoint(span):
            continue
        if not all(each.domain.startswith(first.domain) for each in users):
            continue
        variable = Variable(array.type, array.key)
        match first.nodes, last.nodes:
            case (Assign("=", start),), (Assign("=", Element() as target),) if (
                start == variable
                and target.type == array.type
                and first.depth == last.depth == array.scope
                and _is_free(sets, target, first, last)
            ):
                taken.update(span)
                yield variable, target


def _is_free(sets: Sets, target: Element, first: Statement, last: Statement) -> bool:
    """Whether nothing else uses the element between the two, in one iteration."""
    nest = sets.nest
    place = nest.places[target]
    for each in nest.statements[first.number + 1 : last.number + 1]:
        for access in each.accesses:
            if access.place.array == place.array and not (each is last and access.writes):
                same = (
                    f"{a} = {b}" for a, b in zip(access.place.indices, place.indices, strict=True)
                )
                if not sets.instances(each, " and ".join([access.when, *same])).is_empty():
                    return False
    return True


def _undeclare(nodes: tuple[Node, ...], variable: Variable) -> tuple[Node, ...]:
    kept = (node for node in nodes if node != Declare(variable))
    return tuple(with_children(node, lambda inner: _undeclare(inner, variable)) for node in kept)
