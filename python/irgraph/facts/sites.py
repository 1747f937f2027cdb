"""The source loops of one translation unit, as the Clang plugin lists them."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal

from irgraph.facts.recursions import Recursion
from irgraph.facts.tags import known
from irgraph.facts.verdicts import Combiner, Obstacle, Position
from irgraph.invocation.flags import load_arguments as load_arguments
from irgraph.support.errors import IrgraphError
from irgraph.support.immutable import immutable

FORMAT_VERSION = 1

Form = Literal["for", "range-for", "while", "do", "call"]
PartName = Literal["initialiser", "condition", "increment", "element", "range", "body", "after"]
# How a range-for finds its ends: in an array, by member functions or by free ones.
RangeAccess = Literal["array", "member", "free"]
_Record = Mapping[str, Any]


@immutable
class SourceFile:
    """A file as clang read it, with every name by which clang reached it."""

    names: tuple[str, ...]
    text: bytes = field(repr=False)
    modified: int

    def column(self, offset: int) -> int:
        return offset - max(self.text.rfind(end, 0, offset) for end in (b"\n", b"\r"))


@immutable
class Part:
    """Bytes of the loop's file, with the `__LINE__` and the column at which they start."""

    begin: int
    end: int
    line: int
    column: int


@immutable
class Update:
    """`target op= operand`, or `++` or `--`, in the body: see cpp/frontend/Updates.cpp."""

    begin: int
    target: Part
    operand: Part | None
    after: Part  # empty, at its end
    combiner: Combiner
    negated: bool  # `-=` or `--`
    size: int
    inside: bool  # the target lies in the variable itself, and not behind a pointer


@immutable
class CapturedVariable:
    """A variable that the condition, increment or body names, and that is declared outside them."""

    name: str  # a range-for's own variables are __pcc_hidden_range, _begin and _end
    symbol: str  # what verdicts call it
    is_global: bool
    size: int | None  # of the referent, for a reference
    scalar: bool  # and no reference
    register: bool
    by_value: bool  # the loop cannot tell a copy from it
    unaliased: bool  # a restrict parameter from which no other pointer is made
    shadowable: bool  # a declaration in front of the loop replaces it at every use
    movable: bool  # so does a macro (in C) or a reference (in C++) to other storage
    indexed: bool = False  # a pointer from which the function makes no other
    updates: tuple[Update, ...] = ()  # if the loop uses it only to find their targets


@immutable
class Instance:
    """The loop in one function: a template's instantiation, or one inclusion of a header."""

    symbols: tuple[str, ...]
    signature: bytes  # __PRETTY_FUNCTION__
    position: Position
    captured: tuple[CapturedVariable, ...]
    captures: tuple[str, ...]  # of the enclosing lambda, if their order must be kept
    perfect: tuple[str, ...] | None = None  # the headers' variables: see cpp/frontend/Sites.h


@immutable
class Layout:
    """A loop's text. `after` is the empty part at its end; other empty parts may be missing."""

    begin: int
    line: int  # the keyword's __LINE__
    parts: Mapping[PartName, Part] = field(hash=False)
    hints: tuple[str, ...]  # arguments of `#pragma clang loop`
    labels: tuple[str, ...]
    range: RangeAccess | None


@immutable
class Site:
    """One loop as written, or a call of a standard algorithm, which has no verdict.

    `file`, `line` and `column` are its physical place.
    Symbols are as `plain_symbol` gives them.
    A site from the plugin has a `layout` unless it has an `obstacle`.
    """

    id: int
    parent: int | None
    file: str
    line: int
    column: int
    function: str
    symbols: tuple[str, ...]
    obstacle: Obstacle | None
    text: str
    form: Form = "for"
    instances: tuple[Instance, ...] = ()
    layout: Layout | None = None
    is_template: bool = False
    # For `legality.nests`: the nest's tree, and the offset of a loop that stands just before.
    tree: _Record | None = field(default=None, compare=False, repr=False)
    follows: int | None = None
    promised: bool = False  # by `#pragma pcc independent`, in every instance
    bookkeeping: bool = False  # see cpp/frontend/Bookkeeping.cpp


@immutable
class _Quote:
    file: SourceFile
    line: int
    begin: int
    end: int


@immutable
class Unit:
    """Every loop outside system headers, outer before inner."""

    sites: tuple[Site, ...]
    files: Mapping[str, SourceFile] = field(default_factory=dict)
    cxx: bool = False
    openmp_pragmas: bool = False  # whether the user's are on
    openmp_macro: bool = False  # whether the user's flags define _OPENMP
    linkable: frozenset[str] = frozenset()  # variables that an `asm` label reaches
    _spellings: Mapping[str, str] = field(default_factory=dict)
    _quotes: Mapping[tuple[int, int], Sequence[tuple[str, _Quote]]] = field(default_factory=dict)
    math_functions: frozenset[str] = frozenset()  # in use, and declared only by <math.h>
    # For `tools.annotate`, if the plugin was asked for it.
    annotate: _Record = field(default_factory=dict, compare=False, repr=False)
    recursions: tuple[Recursion, ...] = ()

    def describe(self, position: Position) -> str | None:
        """Return the source text of the access or call at a debug position."""
        quote = self._quote(position)
        return _readable(quote.file.text[quote.begin : quote.end]) if quote else None

    def locate(self, position: Position) -> Position:
        """Return the physical place of a debug position."""
        quote = self._quote(position)
        return Position(quote.file.names[0], quote.line, position.column) if quote else position

    def spelling(self, subject: str) -> str:
        """Return the user's name for a global's or function's symbol."""
        return self._spellings.get(plain_symbol(subject), subject)

    def _quote(self, position: Position) -> _Quote | None:
        found = self._quotes.get((position.line, position.column), ())
        best = max(found, key=lambda entry: shared_ending(entry[0], position.file), default=None)
        return best[1] if best and shared_ending(best[0], position.file) else None


def shared_ending(one: str, other: str) -> int:
    """How many last parts two paths share, since debug information spells folders its own way."""
    pairs = zip(Path(one).parts[::-1], Path(other).parts[::-1], strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def plain_symbol(symbol: str) -> str:
    """Drop what only code generation knows: how it numbers lambdas, and symbols of one name."""
    return re.sub(r"(\.__uniq)?\.\d+$", "", re.sub(r"3\$_\d|4\$_\d\d|5\$_\d{3}", "$_", symbol))


def plugin_arguments(out: Path) -> list[str]:
    """Return the clang arguments that make the plugin write its list to `out`."""
    return load_arguments(f"out={out}")


class SourceTooLargeError(IrgraphError):
    """The source is past one of the limits that are the same on every machine."""


def read_unit(out: Path) -> Unit:
    """Read what the plugin wrote."""
    if not out.exists():
        raise IrgraphError("clang listed no loops, so the input is not C or C++ source")
    listing = json.loads(out.read_bytes())
    if listing["version"] != FORMAT_VERSION:
        raise IrgraphError("the Clang plugin is from another version of pcc; reinstall irgraph")
    if "limit" in listing:
        raise SourceTooLargeError(f"{decoded(listing['limit'])}, which is past pcc's limit")
    files = [
        SourceFile(
            tuple(dict.fromkeys(map(decoded, file["names"]))), _raw(file["text"]), file["modified"]
        )
        for file in listing["files"]
    ]
    quotes: dict[tuple[int, int], list[tuple[str, _Quote]]] = {}
    for (name, line, column), file, *extent in listing["accesses"]:
        quotes.setdefault((line, column), []).append((decoded(name), _Quote(files[file], *extent)))
    return Unit(
        _sites(listing["loops"], files),
        {file.names[0]: file for file in files},
        listing["cxx"],
        listing["openmp_pragmas"],
        listing["openmp_macro"],
        frozenset(
            decoded(name) for name, _, links in listing["globals"] if links and "$_" not in name
        ),
        {_symbol(symbol): decoded(spelling) for symbol, spelling, _ in listing["globals"]},
        quotes,
        frozenset(listing["math_functions"]),
        listing.get("annotate", {}),
        tuple(dict.fromkeys(_recursion(it, files[it["file"]]) for it in listing["recursions"])),
    )


def _recursion(record: _Record, file: SourceFile) -> Recursion:
    place = file.names[0], record["line"], file.column(record["begin"])
    name, position = decoded(record["function"]), position_of(record["position"])
    symbol, lines = decoded(record.get("symbol", "")), (record["defined_on"], record["last_line"])
    element_bytes = record.get("element_bytes", 0)
    return Recursion(*place, name, position, *lines, record["opted_out"], symbol, element_bytes)


def _raw(text: str) -> bytes:
    """The plugin writes each byte as the code point of the same number."""
    return text.encode("latin-1")


def decoded(text: str) -> str:
    return os.fsdecode(_raw(text))


def _symbol(text: str) -> str:
    return plain_symbol(decoded(text))


def _readable(source: bytes) -> str:
    return source.decode(errors="replace")


def position_of(record: Sequence[Any]) -> Position:
    return Position(decoded(record[0]), record[1], record[2])


def _sites(records: Sequence[_Record], files: Sequence[SourceFile]) -> tuple[Site, ...]:
    places: dict[tuple[int, int, int], list[_Record]] = {}
    for record in records:
        places.setdefault((record["file"], record["begin"], record["ordinal"]), []).append(record)

    sites: list[Site] = []
    enclosing: list[tuple[int, int, int]] = []  # file, last token and id of the loops still open
    for (file, begin, _), same in sorted(places.items()):
        while enclosing and (enclosing[-1][0] != file or enclosing[-1][1] < begin):
            enclosing.pop()
        parent = enclosing[-1][2] if enclosing else None
        enclosing.append((file, max(record["last"] for record in same), len(sites)))
        sites.append(_site(len(sites), parent, files[file], same))
    return tuple(sites)


def _site(number: int, parent: int | None, file: SourceFile, records: Sequence[_Record]) -> Site:
    first = records[0]
    instances = tuple(_instance(record) for record in records if record["symbols"])
    obstacle = next((_obstacle(each["obstacle"]) for each in records if "obstacle" in each), None)
    layout = None
    if not obstacle:
        layout, obstacle = _common_layout(records)
    end = layout.parts["after"].begin if layout else first["last"] + 1
    emitted = [record for record in records if record["symbols"]]
    only = emitted[0] if len(emitted) == 1 else {}
    return Site(
        number,
        parent,
        file.names[0],
        first["line"],
        file.column(first["begin"]),
        decoded(first["function"]),
        tuple(dict.fromkeys(symbol for instance in instances for symbol in instance.symbols)),
        obstacle,
        _readable(file.text[first["begin"] : end]),
        known("form of loop", first["form"], Form),
        instances,
        layout,
        is_template=len(instances) < len(records),
        tree=only.get("nest"),
        follows=only.get("follows"),
        promised=all("promised" in record for record in records),
        bookkeeping=all("bookkeeping" in record for record in records),
    )


def _obstacle(record: _Record) -> Obstacle:
    return Obstacle(record["code"], decoded(record["subject"]), (position_of(record["place"]),))


def _common_layout(records: Sequence[_Record]) -> tuple[Layout | None, Obstacle | None]:
    """One text serves every instance. The template itself has its hints as written."""
    layouts = [_layout(record) for record in records]
    ranges = {layout.range for layout in layouts if layout.range}
    written = [each for each, record in zip(layouts, records, strict=True) if not record["symbols"]]
    hints = {layout.hints for layout in written[:1] or layouts}
    common = replace(layouts[0], range=None, hints=())
    if len(ranges) > 1 or len(hints) > 1:
        return None, Obstacle("differing-instances")
    if any(replace(layout, range=None, hints=()) != common for layout in layouts):
        return None, Obstacle("differing-instances")
    return replace(common, range=next(iter(ranges), None), hints=hints.pop()), None


def _layout(record: _Record) -> Layout:
    return Layout(
        record["begin"],
        record["position"][1],
        {known("part", name, PartName): Part(*extent) for name, extent in record["parts"].items()},
        tuple(map(decoded, record["hints"])),
        tuple(map(decoded, record["labels"])),
        known("range", record["range"], RangeAccess) if "range" in record else None,
    )


def _captured_variable(record: _Record) -> CapturedVariable:
    read: dict[str, Any] = {
        "name": decoded(record["name"]),
        "symbol": _symbol(record["symbol"]),
        "updates": tuple(map(_update, record.get("updates", ()))),
    }
    return CapturedVariable(**{**record, **read})


def _update(record: _Record) -> Update:
    parts = {name: record[name] and Part(*record[name]) for name in ("target", "operand", "after")}
    known("combiner", record["combiner"], Combiner)
    return Update(**{**record, **parts})


def _instance(record: _Record) -> Instance:
    return Instance(
        tuple(map(_symbol, record["symbols"])),
        _raw(record["signature"]),
        position_of(record["position"]),
        tuple(map(_captured_variable, record.get("variables", ()))),
        tuple(map(decoded, record.get("captures", ()))),
        perfect=tuple(map(decoded, record["perfect"])) if "perfect" in record else None,
    )
