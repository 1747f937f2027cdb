"""Says where in a file a nest's statements may be printed anew, whatever their dependences."""

from collections.abc import Iterable, Sequence

from irgraph.facts.loops import Loop
from irgraph.facts.sites import Site
from irgraph.legality.nests.syntax import Tree, read_trees


def may_reorder_under(words: Sequence[str]) -> bool:
    """`words` are the compiler's arguments.

    A link-time optimiser, or a vector library, could round the original loops in a way that
    nothing in this compile shows.
    """
    return not any(word.startswith(("-flto", "-fveclib=")) for word in words)


def may_reprint(loop: Loop) -> bool:
    """Whether its text became code exactly once, and has no hints that new loops would lose."""
    site = loop.site
    return bool(
        site.layout and not site.layout.hints and len(site.instances) == 1 and loop.verdicts
    )


def reprintable_trees(loops: Iterable[Loop]) -> dict[int, Tree]:
    """By site id. `loops` lists outer loops first, since those hold the trees of inner ones."""
    trees: dict[tuple[str, int], Tree] = {}
    found = {}
    for loop in loops:
        site = loop.site
        if site.tree:
            trees |= {(site.file, begin): tree for begin, tree in read_trees(site.tree).items()}
        if (
            site.layout
            and may_reprint(loop)
            and (tree := trees.get((site.file, site.layout.begin)))
        ):
            found[site.id] = tree
    return found


def may_reorder_inside(threaded: Loop, nest: Site, *, collapsed: bool, in_place: bool) -> bool:
    """Whether a nest in a threaded loop may have a new order.

    The threads' copy of the body comes from one file, and collapsing takes it apart. The nest's
    own code would update a reduction `in_place` without its atomics or its lock, and would not
    find the private copies that only callees get.
    """
    buffers = (b for each in threaded.verdicts if each.threading for b in each.threading.buffers)
    is_whole = nest.file == threaded.site.file and not collapsed and not in_place
    return is_whole and all(buffer.redirected is None for buffer in buffers)
