"""A loop's header and the types and uses of its variables, from cpp/frontend/Annotate.cpp.

A verdict speaks of bytes, and a pragma of typed names. Text here is Latin-1, as in `tokens`.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from irgraph.facts.sites import Site, plain_symbol
from irgraph.tools.annotate import Refusal
from irgraph.tools.annotate.code import ANY_TYPE
from irgraph.tools.annotate.tokens import on_one_line

Kind = Literal["signed", "unsigned", "bool", "enum", "float", "pointer", "array", "record", "other"]
Record = Mapping[str, Any]

_PATH = r"\w+(?:(?:\.|->)\w+)*"
_FORM = "its header is not of the form `for (i = start; i < end; i += step)`"
# A compiler may evaluate each part of the header any number of times.
SIDE_EFFECT = "its header may have a side effect; compute the start and step before it"


class Member(NamedTuple):
    name: str  # none for a base class or an anonymous member
    offset: int
    type: Type
    public: bool


@dataclass(eq=False, repr=False)
class Type:
    """Without typedefs and qualifiers."""

    kind: Kind
    size: int  # in bytes, or 0 if it is not a constant
    is_reference: bool  # whose kind is "pointer"
    target: Type  # what a pointer points to, or an array's element
    name: str = ""  # of a record, with its template arguments
    members: Sequence[Member] = ()  # without bit-fields and virtual bases
    is_opaque: bool = False  # its members overlap, or are not all that it holds
    is_standard: bool = False  # in namespace std
    runs_code: bool = False  # of the program's own, when one is made or copied
    overloads_address: bool = False

    @property
    def is_integer(self) -> bool:
        return self.kind in ("signed", "unsigned", "bool")

    @property
    def is_number(self) -> bool:
        return self.is_integer or self.kind in ("enum", "float")

    @property
    def is_scalar(self) -> bool:
        return self.is_number or self.kind == "pointer"

    @property
    def pointee(self) -> Type | None:
        """Of a pointer, or of a vector's or a span's iterator."""
        if self.name.startswith("__normal_iterator<"):
            return self.members[0].type.pointee
        return self.target if self.kind == "pointer" else None

    @property
    def cell(self) -> Type:
        """The element of an array of any rank, or else the type itself."""
        return self.target.cell if self.kind == "array" else self

    def scalars(self) -> set[str]:
        """LLVM's types for what it holds."""
        cell = self.cell
        if cell.kind == "float":
            return {{4: "float", 8: "double"}.get(cell.size, ANY_TYPE)}
        if cell.is_scalar:
            return {"ptr" if cell.kind == "pointer" else f"i{8 * cell.size}"}
        found = set() if cell.kind == "record" and cell.size and not cell.is_opaque else {ANY_TYPE}
        return found.union(*(member.type.scalars() for member in cell.members))


@dataclass(frozen=True, slots=True)
class Declared:
    """A variable from outside the loop's body. What may be so counts as so."""

    type: Type  # of the referent, for a reference
    symbol: str = ""  # if it has static storage
    escapes: bool = True  # it can be reached by other than its name
    outside: bool = True  # it is named outside the loop


@dataclass(frozen=True, slots=True)
class Reads:
    """Of a part of the header."""

    # The variable, or "" behind a pointer; the type; and whether a pointer may reach the place.
    loads: Sequence[tuple[str, Type, bool]]
    calls: Sequence[str]  # symbols


@dataclass(frozen=True, slots=True)
class Ranged:
    """A range-for over a variable or a member."""

    range: str
    range_type: Type
    start_reads: Reads


@dataclass(frozen=True, slots=True)
class Counted:
    """`for (counter = start; counter comparison bound; counter += step)`, in expanded tokens."""

    counter: str
    declares: bool
    is_set: bool  # the body assigns to the counter
    start: Sequence[str]
    start_text: str  # as written
    start_type: Type  # once promoted, like the bound's
    start_reads: Reads
    container: Ranged | None  # the one at whose beginning it starts
    comparison: str
    bound: Sequence[str]
    bound_type: Type
    test_reads: Reads
    step: Sequence[str]  # without its sign
    adds: bool

    @property
    def literal_step(self) -> int | None:
        size = literal(self.step)
        return size if size is None or self.adds else -size


@dataclass(frozen=True, slots=True)
class SourceLoop:
    """The loop in one function."""

    header: Counted | Ranged
    variables: Mapping[str, Declared]  # those that it names without a qualifier, and `this`
    others: Mapping[str, Declared]  # for a guard: the globals in scope, and the function's locals
    macros: frozenset[str]  # among the words of our pragmas
    in_object: bool  # it uses `this`, or what a lambda around it captures


def literal(words: Sequence[str]) -> int | None:
    found = re.fullmatch(r"\(*(0|[1-9]\d*)[uUlL]*\)*", "".join(words))
    return int(found[1]) if found else None


class Source:
    """The loops of the main file that have a layout."""

    def __init__(self, listing: Record) -> None:
        self._loops: dict[int, list[Record]] = {}
        for record in listing["loops"]:
            self._loops.setdefault(record["begin"], []).append(record)
        # Types refer to each other in circles.
        self._types = types = [Type.__new__(Type) for _ in listing["types"]]
        for made, record in zip(types, listing["types"], strict=True):
            members = [Member(a, b, types[c], d) for a, b, c, d in record.get("members", ())]
            target = types[record["target"]] if "target" in record else made
            Type.__init__(made, **{**record, "members": members, "target": target})

    def pragmas(self, site: Site, *, inside: bool = False) -> set[str]:
        """The first words of those in front of it, even from macros. An attribute counts too."""
        records = self._loops.get(site.layout.begin, ()) if site.layout else ()
        return {word for it in records for word in it["inner_pragmas" if inside else "pragmas"]}

    def loop(self, site: Site, symbol: str) -> SourceLoop:
        assert site.layout
        records = self._loops.get(site.layout.begin, ())
        found = [it for it in records if symbol in map(plain_symbol, it.get("symbols", ()))]
        if len(found) != 1:
            raise Refusal("its instantiations cannot be told apart")
        (record,) = found
        variables, others = (
            {name: Declared(**{**it, "type": self._types[it["type"]]}) for name, it in each.items()}
            for each in (record["variables"], record["others"])
        )
        header = self._header(site, record.get("header"))
        macros = frozenset(record["macros"])
        return SourceLoop(header, variables, others, macros, record["in_object"])

    def _header(self, site: Site, record: Record | None) -> Counted | Ranged:
        if site.form == "range-for":
            if not (record and (found := self._ranged(record, rf"\*?{_PATH}"))):
                raise Refusal("its range is not a plain variable")
            return found
        if site.form != "for":
            raise Refusal("only a `for` loop can take the pragma")
        if not record:
            raise Refusal(_FORM)
        start, bound, step = record["first"], record["bound"], record["step"] or {"words": ["1"]}
        parts = [each["words"] for each in (start, bound, step)]
        if not (start["text"] and all(parts)) or any(record["counter"] in it for it in parts):
            raise Refusal(_FORM)
        if record["has_effects"]:
            raise Refusal(SIDE_EFFECT)
        begins = re.fullmatch(rf"{_PATH}\.c?begin\(\)", "".join(start["words"]))
        mirror = str.maketrans("<>", "><" if record["mirrored"] else "<>")
        return Counted(
            counter=record["counter"],
            declares=record["declares"],
            is_set=record["is_set"],
            start=start["words"],
            start_text=on_one_line(start["text"]),
            start_type=self._types[start["value_type"]],
            start_reads=self._reads(record["start"]),
            container=self._ranged(record, _PATH) if begins and record["range"] else None,
            comparison=record["comparison"].translate(mirror),
            bound=bound["words"],
            bound_type=self._types[bound["value_type"]],
            test_reads=self._reads(record["test"]),
            step=step["words"],
            adds=record["adds"],
        )

    def _ranged(self, record: Record, form: str) -> Ranged | None:
        text, kind = "".join(record["range"]["words"]), self._types[record["range"]["type"]]
        name = f"({text})" if text.startswith("*") else text
        return (
            Ranged(name, kind, self._reads(record["start"])) if re.fullmatch(form, text) else None
        )

    def _reads(self, record: Record) -> Reads:
        return Reads([(a, self._types[b], c) for a, b, c in record["loads"]], record["calls"])
