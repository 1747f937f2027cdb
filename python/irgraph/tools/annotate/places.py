"""Turns the addresses that a guard reads into the user's own words, such as `grid->rows[i]`."""

from collections.abc import Iterator

from irgraph.tools.annotate import Refusal
from irgraph.tools.annotate.facts import Facts
from irgraph.tools.annotate.source import Member, Type
from irgraph.tools.annotate.terms import ADDRESSES, Atom, Polynomial, Range, collected, printed

_UNNAMED = "its guard reads memory that has no name here"


def integer_range(bits: int, signed: bool) -> Range:
    low = -(1 << (bits - 1)) if signed else 0
    return low, low + (1 << bits) - 1


def integer(text: str, kind: Type, *, fragile: bool = False) -> Atom:
    if not kind.is_integer or kind.size > 8:
        raise Refusal(_UNNAMED)
    signed = kind.kind == "signed"
    values = (0, 1) if kind.kind == "bool" else integer_range(8 * kind.size, signed)
    if kind.size < 4 or signed:
        return Atom(text, values, "long" if kind.size == 8 else "int", fragile)
    return Atom(text, values, "unsigned", fragile)


def pointer(text: str, target: Type, *, fragile: bool = False) -> Polynomial:
    return Polynomial.of(Atom(text, ADDRESSES, "pointer", fragile, target))


def address_of(name: str, kind: Type, *, fragile: bool = False) -> Polynomial:
    if kind.overloads_address:
        raise Refusal(_UNNAMED)
    text = name if kind.kind == "array" else f"&{name}"
    return Polynomial.of(Atom(text, ADDRESSES, "pointer", fragile, kind, name))


def ends_of(name: str, kind: Type) -> tuple[Polynomial, Polynomial]:
    """Where the elements of an array or a standard container start and end."""
    fragile = "->" in name or "*" in name
    if kind.kind == "array" and kind.size:
        first = address_of(name, kind, fragile=fragile)
        return first, first + kind.size
    for _, member in _leaves(kind) if kind.is_standard else ():
        if member.name in ("_M_start", "_M_ptr", "_M_elems") and _is_contiguous(kind):
            return _elements(f"{name}.", member.type.target, fragile)
    raise Refusal("its range is not an array, a vector or a span")


def loaded(address: Polynomial, size: int, facts: Facts) -> Polynomial:
    """The value of the integer or pointer there, as its own type has it."""
    bases = [atom for atom in address.atoms if atom.target]
    if len(bases) != 1 or bases[0] in (offset := address - Polynomial.of(bases[0])).atoms:
        raise Refusal(_UNNAMED)
    base = bases[0]
    assert base.target
    reader = _Reader(size, facts, base.fragile or not base.names or bool(offset.atoms))
    if base.names:
        return reader.read(base.names, base.target, offset)
    index, rest = _divided(offset, base.target.size)
    if not index.terms and base.target.kind == "record":
        return reader.member(f"{base.text}->", base.target, rest, inside=base.text == "this")
    return reader.read(f"{base.text}[{reader.subscript(index)}]", base.target, rest)


class _Reader:
    def __init__(self, size: int, facts: Facts, fragile: bool) -> None:
        self._size, self._facts, self._fragile = size, facts, fragile

    def subscript(self, index: Polynomial) -> str:
        return index.atom.text if index.atom else printed(self._facts.fit(index))

    def read(self, text: str, kind: Type, offset: Polynomial) -> Polynomial:
        if kind.kind == "array":
            index, rest = _divided(offset, kind.target.size)
            return self.read(f"{text}[{self.subscript(index)}]", kind.target, rest)
        if kind.kind == "record":
            return self.member(f"{text}.", kind, offset)
        if offset.terms or kind.size != self._size:
            raise Refusal(_UNNAMED)
        if kind.is_reference:
            return address_of(text, kind.target, fragile=self._fragile)
        if kind.kind == "pointer":
            return pointer(text, kind.target, fragile=self._fragile)
        return Polynomial.of(integer(text, kind, fragile=self._fragile))

    def member(
        self, owner: str, kind: Type, offset: Polynomial, inside: bool = False
    ) -> Polynomial:
        """`owner` ends in `.` or `->`. Code `inside` a class may name its private members."""
        if kind.is_standard and not kind.name.startswith("pair<"):
            return self._accessor(owner, kind, offset)
        for member in kind.members:
            if not 0 <= offset.constant - member.offset < member.type.size:
                continue
            if not (member.public or inside):
                raise Refusal(f"its guard would read a private member of `{kind.name}`")
            if member.name:
                return self.read(owner + member.name, member.type, offset - member.offset)
            # A member of the derived class may hide one of its base.
            if not {it.name for it in kind.members} & _names(member.type):
                return self.member(owner, member.type, offset - member.offset, inside)
        raise Refusal(_UNNAMED)

    def _accessor(self, owner: str, kind: Type, offset: Polynomial) -> Polynomial:
        for start, member in _leaves(kind):
            if member.name == "_M_elems" and _is_contiguous(kind):
                return self.read(f"{owner}data()", member.type, offset)
            if offset != Polynomial.of(start) or member.type.size != self._size:
                continue
            if member.name == "_M_head_impl" and kind.name.startswith("unique_ptr<"):
                return pointer(f"{owner}get()", member.type.target, fragile=self._fragile)
            if member.name == "_M_extent_value" and _is_contiguous(kind):
                return _count(owner, 1, self._fragile)
            if member.name in ("_M_start", "_M_ptr", "_M_finish") and _is_contiguous(kind):
                ends = _elements(owner, member.type.target, self._fragile)
                return ends[member.name == "_M_finish"]
        raise Refusal(_UNNAMED)


def _is_contiguous(kind: Type) -> bool:
    return bool(kind.name.startswith(("vector<", "span<", "array<"))) and "<bool" not in kind.name


def _count(owner: str, size: int, fragile: bool) -> Polynomial:
    most = ADDRESSES[1] // max(size, 1)
    return Polynomial.of(Atom(f"{owner}size()", (0, most), "unsigned", fragile))


def _elements(owner: str, element: Type, fragile: bool) -> tuple[Polynomial, Polynomial]:
    first = pointer(f"{owner}data()", element, fragile=fragile)
    return first, first + _count(owner, element.size, fragile) * element.size


def _names(kind: Type) -> set[str]:
    return {name for it in kind.members for name in ([it.name] if it.name else _names(it.type))}


def _leaves(kind: Type, start: int = 0) -> Iterator[tuple[int, Member]]:
    for member in kind.members:
        if member.type.kind == "record" and member.name not in ("_M_start", "_M_finish"):
            yield from _leaves(member.type, start + member.offset)
        else:
            yield start + member.offset, member


def _divided(offset: Polynomial, size: int) -> tuple[Polynomial, Polynomial]:
    """A subscript for elements of that size, and the offset that is left within one."""
    if not size:
        raise Refusal(_UNNAMED)
    index = collected(term for term in offset.terms if term[1] % size == 0 or not term[0]) // size
    return index, offset - index * size
