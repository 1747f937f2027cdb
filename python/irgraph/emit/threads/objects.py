"""Tells the optimiser, inside a region, which objects legality has kept apart."""

from collections.abc import Collection, Iterator, Sequence

from irgraph.emit.c.storage import Storage, address_of, load
from irgraph.facts.verdicts import Isolated
from irgraph.legality.naming import capture


def isolated_pointers(objects: Sequence[Isolated], storage: Storage) -> set[str]:
    """The variables that point straight to such an object."""
    return {storage.name(each.variable) for each in objects if each.offsets == (0,)}


def object_markers(
    objects: Sequence[Isolated], storage: Storage, copied: Collection[str]
) -> Iterator[str]:
    """They read only variables that the loop names, since a pointer in one may be invalid.

    `copied` has the variables of which the region has its own, whose addresses must not be taken.
    """
    for each in objects:
        variable, offsets = each.variable, each.offsets
        facts = capture(storage.site, variable)
        if storage.cxx and variable.name == "this":
            start = "(__pcc_byte *)this"
        elif facts and not facts.register:
            start = address_of(facts.name, storage.cxx)
        else:
            continue
        if variable.is_reference or not facts:
            # The start is already the value of such a variable.
            if offsets[:1] != (0,):
                continue
            offsets = offsets[1:]
        elif facts.name in copied:
            if not offsets:
                continue
            start, offsets = load("__pcc_pointer", f"{start} + {offsets[0]}"), offsets[1:]
        yield f"__pcc_object({', '.join([start, *map(str, offsets)])});"
