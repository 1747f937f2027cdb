"""Gives each variable that a nest assigns the smallest scope that it can have."""

from dataclasses import replace
from itertools import count

from irgraph.legality.nests.syntax import (
    Assign,
    Counter,
    Declare,
    Element,
    Expression,
    For,
    Node,
    Operation,
    Tree,
    UnsupportedNestError,
    Variable,
    assigned,
    descendants,
    expressions,
    has_loop,
    may_raise_flags,
    parts,
    substitute,
    with_children,
)

MOST_ASSIGNMENTS = 48  # counters included
_LONGEST_SUBSCRIPT = 40  # each use copies it, so a chain of them would double at each link


def narrow_scopes(tree: Tree) -> tuple[Node, ...]:
    """Numbers the counters, declares the temporaries, and spells out named subscripts."""
    if len(assigned(tree.loops)) > MOST_ASSIGNMENTS:
        raise UnsupportedNestError("it is too long")
    nodes = _number_counters(tree.loops, 0)
    declared = {node.variable for node in descendants(nodes) if isinstance(node, Declare)}
    for variable in dict.fromkeys(assigned(nodes)):
        if isinstance(variable, Variable) and variable not in declared and _is_dead(tree, variable):
            nodes = _Splitter(variable).split(nodes) or nodes
    return _spell_out(nodes, set(assigned(nodes)))


def _number_counters(nodes: tuple[Node, ...], depth: int) -> tuple[Node, ...]:
    def numbered(node: Node) -> Node:
        if not isinstance(node, For):
            return with_children(node, lambda inner: _number_counters(inner, depth))
        if node.counter in parts(node.start):
            raise UnsupportedNestError("a counter starts from its own last value")
        counter = Counter(node.counter.type, depth)
        (node,) = substitute([replace(node, counter=counter)], node.counter, counter)
        return with_children(node, lambda inner: _number_counters(inner, depth + 1))

    return tuple(map(numbered, nodes))


def _is_dead(tree: Tree, variable: Variable) -> bool:
    last = [loop for loop in tree.loops if variable in assigned([loop])][-1]
    return tree.sources[variable.key].private and variable.key in last.dead


class _Splitter:
    """Makes a new variable of each stretch that starts by assigning the old one."""

    def __init__(self, variable: Variable) -> None:
        self._variable = variable
        self._numbers = count()

    def split(self, nodes: tuple[Node, ...]) -> tuple[Node, ...] | None:
        """None if some use lies outside every stretch."""
        found = self._split(nodes)
        return None if self._variable in expressions(found) else found

    def _starts(self, node: Node) -> bool:
        return (
            isinstance(node, Assign)
            and (node.operator, node.target) == ("=", self._variable)
            and self._variable not in parts(node.value)
        )

    def _split(self, nodes: tuple[Node, ...]) -> tuple[Node, ...]:
        result: list[Node] = []
        current = None
        for node in nodes:
            if self._starts(node):
                current = Variable(
                    self._variable.type, f"{self._variable.key}#{next(self._numbers)}"
                )
                result.append(Declare(current))
            if current:
                result += substitute([node], self._variable, current)
            else:
                result.append(with_children(node, self._split))
        return tuple(result)


def _spell_out(nodes: tuple[Node, ...], changing: set[Expression]) -> tuple[Node, ...]:
    """Replaces `int at = i * n + j;` by its value, so that subscripts show their counters."""
    for index, node in enumerate(nodes):
        match node, nodes[index + 1 : index + 2]:
            case Declare(variable), (Assign("=", target, value),) if (
                target == variable
                and variable.type[0] != "f"
                and variable not in assigned(nodes[index + 2 :])
                and len(list(parts(value))) <= _LONGEST_SUBSCRIPT
                and all(_is_steady(part, changing) for part in parts(value))
            ):
                stored = Operation(variable.type, "rounded", (value,))
                rest = substitute(nodes[index + 2 :], variable, stored)
                return _spell_out(nodes[:index] + rest, changing)
    return tuple(with_children(node, lambda inner: _spell_out(inner, changing)) for node in nodes)


def _is_steady(part: Expression, changing: set[Expression]) -> bool:
    if isinstance(part, Operation):
        return not may_raise_flags(part) and part.operator != "call"
    return isinstance(part, Counter) or not (isinstance(part, Element) or part in changing)


def group(nodes: tuple[Node, ...]) -> list[tuple[Node, ...]]:
    """Cuts a body into single nodes, but keeps a temporary's uses together if they hold no loop."""
    groups: list[tuple[Node, ...]] = []
    end = -1
    for index, node in enumerate(nodes):
        if index > end:
            groups.append(())
        groups[-1] += (node,)
        if isinstance(node, Declare):
            last = _last_use(node.variable, nodes, index)
            if not has_loop(nodes[index : last + 1]):
                end = max(end, last)
    return groups


def _last_use(variable: Variable, nodes: tuple[Node, ...], declared: int) -> int:
    later = range(len(nodes) - 1, declared, -1)
    return next((at for at in later if variable in expressions([nodes[at]])), declared)
