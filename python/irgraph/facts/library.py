"""What library functions do. passes/Effects/Library.def lists them, and explains the columns."""

from functools import cache
from typing import Literal, NamedTuple

from irgraph._library import ROWS
from irgraph.support import toolchain


class LibraryFunction(NamedTuple):
    """The columns that Python reads."""

    roles: str
    errno: Literal["Keeps", "Domain", "Range", "Any"]
    flags: tuple[str, ...]


# The float and long double forms of libm's functions are not listed.
LIBRARY = {
    name: LibraryFunction(roles, errno, flags)
    for names, _, _, roles, _, (errno,), _, _, flags in ROWS
    for name in names.split()
}

_REENTRANT = {
    name
    for names, _, _, roles, threads, *_, flags in ROWS
    if threads != ("Unsafe",) or "Reentrant" in flags or {"s", "f"} & set(roles)
    for name in names.split()
}
_REENTRANT_FAMILIES = tuple(name[:-1] for name in _REENTRANT if name.endswith("*"))


def with_flag(flag: str) -> frozenset[str]:
    return frozenset(name for name, row in LIBRARY.items() if flag in row.flags)


def is_reentrant(symbol: str) -> bool:
    """Whether it has no state beyond its arguments and the heap."""
    return symbol in _REENTRANT or symbol.startswith(_REENTRANT_FAMILIES)


def is_standard(symbol: str) -> bool:
    """Whether the C or C++ library defines it, in the table or not.

    One `@` marks a symbol that only old binaries can link to, and that is free for programs.
    """
    return bool(symbol) and any(f"\n{symbol}{end}" in _standard_symbols() for end in ("@@", " "))


@cache
def _standard_symbols() -> str:
    """What `nm` printed of the libraries when pcc was built."""
    return toolchain.library("standard-symbols.txt").read_text()
