"""Proves that a nest may run as kernels on a device, in the source's order."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import islpy as isl

from irgraph.facts.library import with_flag
from irgraph.facts.sites import Site
from irgraph.legality.nests.dependences import Dependences, find_dependences
from irgraph.legality.nests.extraction import extract
from irgraph.legality.nests.model import Nest, Statement
from irgraph.legality.nests.schedules import source_row
from irgraph.legality.nests.scopes import narrow_scopes
from irgraph.legality.nests.sets import Sets
from irgraph.legality.nests.syntax import (
    Declare,
    For,
    Operation,
    Tree,
    UnsupportedNestError,
    Variable,
    assigned,
    descendants,
    expressions,
)
from irgraph.legality.offload.footprints import find_footprints
from irgraph.support.immutable import immutable

# These would need the device's own libm, and would leave the host's errno unset.
_HOST_ONLY = {
    name + end for name in with_flag("InNests") - with_flag("OnDevice") for end in ("", "f")
}


@immutable
class Kernel:
    """One launch. `loops` are the sites whose iterations the teams share, outermost first.

    `depth` serial loops of the nest are around them. `private` has the counters and temporaries
    that it assigns and that are declared outside its first loop.
    """

    loops: tuple[int, ...]
    depth: int
    statements: tuple[int, ...]
    private: tuple[str, ...] = ()


def prove_offloading(tree: Tree, sites: Sequence[Site]) -> tuple[Nest, tuple[Kernel, ...]]:
    """`sites` are the tree's loops, outermost first. Raises UnsupportedNestError.

    The proof holds at admissible sizes, where no two arrays overlap and no row of a written flat
    array runs into the next.
    """
    nodes = narrow_scopes(tree)
    if any(isinstance(e, Operation) and e.callee in _HOST_ONLY for e in expressions(nodes)):
        raise UnsupportedNestError("it calls libm")
    nest = extract(tree, nodes)
    if any(not array.strides and array.scope is None for array in nest.arrays):
        raise UnsupportedNestError("it assigns a scalar that outlives it")
    try:
        sets = Sets(nest)
        admissible = sets.admissible()
        finder = _Finder(tree, nest, {each.layout.begin: each.id for each in sites if each.layout})
        kernels = tuple(finder.kernels(nest.statements, find_dependences(sets, admissible), 0))
        find_footprints(sets, admissible)  # to see that what travels can be known beforehand
        return nest, kernels
    except isl.Error as error:
        raise UnsupportedNestError(str(error)) from error


def by_loop(statements: Sequence[Statement], depth: int) -> list[list[Statement]]:
    """Those of one body at that depth, cut into its loops and the statements between them."""
    return [list(each) for _, each in groupby(statements, key=lambda each: each.path[depth])]


class _Finder:
    def __init__(self, tree: Tree, nest: Nest, sites: Mapping[int, int]) -> None:
        self._tree, self._nest, self._sites = tree, nest, sites
        self._loops = {e.begin: e for e in descendants(tree.loops) if isinstance(e, For)}

    def kernels(
        self, statements: Sequence[Statement], dependences: Dependences, depth: int
    ) -> Iterator[Kernel]:
        """Each loop is independent, or stays serial around nothing but such loops."""
        for group in by_loop(statements, depth):
            if group[0].depth == depth or self._shares_temporary(group, depth):
                raise UnsupportedNestError("a statement would run on the host, between kernels")
            own = dependences.among([each.number for each in group])
            if shared := self._shared_loops(group, own, depth):
                loops = tuple(self._sites[level] for level in shared)
                numbers = tuple(each.number for each in group)
                yield Kernel(loops, depth, numbers, self._private(self._loops[shared[0]], shared))
            else:
                yield from self.kernels(group, own.within(source_row(group, depth)), depth + 1)

    def _shares_temporary(self, group: Sequence[Statement], depth: int) -> bool:
        """Whether they use one that is declared outside their loop at that depth."""
        return self._nest.temporaries(group, 0) != self._nest.temporaries(group, depth)

    def _shared_loops(
        self, group: Sequence[Statement], dependences: Dependences, outer: int
    ) -> list[int]:
        """The offsets of the independent loops from `outer` down that form one rectangle."""
        found = []
        for depth in range(outer, min(each.depth for each in group)):
            if len(by_loop(group, depth)) > 1 or self._shares_temporary(group, depth):
                break
            level, shared = group[0].levels[depth], group[0].counters[outer:depth]
            if not (level.low.names | level.high.names).isdisjoint(shared):
                break
            begin = level.begin
            if begin not in self._sites or not dependences.stay_level(source_row(group, depth)):
                break
            found.append(begin)
        return found

    def _private(self, loop: For, shared: Sequence[int]) -> tuple[str, ...]:
        nodes = list(descendants([loop]))
        own = {node.variable for node in nodes if isinstance(node, Declare)}
        counters = {self._loops[begin].counter for begin in shared}
        counters |= {e.counter for e in nodes if isinstance(e, For) and e.declares_counter}
        outside = {
            each.key
            for each in assigned([loop])
            if isinstance(each, Variable) and each not in own and each not in counters
        }
        return tuple(sorted(self._tree.sources[key].text for key in outside))
