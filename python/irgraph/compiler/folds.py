"""Whether the optimiser treats floating-point operations alike with and without threads.

The pass plugin logs what becomes of them in one compile; docs/internals/same-bits.md says why.
A place is `file:line:column`, with the file's last name only.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from irgraph.facts.verdicts import Position
from irgraph.invocation.flags import KEEP_POSITIONS
from irgraph.support.errors import IrgraphError
from irgraph.support.immutable import immutable

_LOG_VERSION = 2
# The fold that the plugin makes itself, with no constants at hand, where the plain compile made it.
_FOLLOWED = "rounded"
# An unknown base and the bits of 2, as a double and as a float.
_SQUARES = ("_ 4000000000000000", "_ 40000000")
# In a region, these forms give bits that nothing in the compile can vouch for.
_UNSETTLED_FORMS = ("vector", "open")


@immutable
class Copy:
    """One copy of a source operation: how it was folded, or the form in which it survived.

    `deviates` says that its bits may differ from those of the operation run as written. `calls`
    are those through which it was inlined, innermost first; `functions` hold it and them.
    `regions` are the threaded loops in which it runs.
    """

    text: str
    deviates: bool
    calls: tuple[str, ...]
    functions: frozenset[str]
    regions: frozenset[str]


@immutable
class OperationHistory:
    """Every copy of one source operation."""

    folds: tuple[Copy, ...] = ()
    survivors: tuple[Copy, ...] = ()


@immutable
class FoldLog:
    """`histories` is keyed by place and kind; `regions` gives the function of each threaded loop.

    `inlined` are the places of inlined calls. `kept` has the symbol of each call left for a linker
    to bind, with its place unless it was merged with others, and `may_differ` the symbols for which
    its choice may show.
    """

    operations: frozenset[str]
    histories: Mapping[tuple[str, str], OperationHistory]
    regions: Mapping[str, str]
    inlined: frozenset[str] = frozenset()
    kept: frozenset[tuple[str, str]] = frozenset()
    may_differ: frozenset[str] = frozenset()


@immutable
class Difference:
    """An operation whose bits may differ, and the places of the loops likeliest to cause that."""

    place: str
    regions: frozenset[str]


def log_arguments(log: Path, *, follow: Path | None = None) -> list[str]:
    """What makes the pass plugin write `log`, and inline and round as another log tells."""
    arguments = [*KEEP_POSITIONS, "-mllvm", f"-pcc-fold-log={log}"]
    return [*arguments, "-mllvm", f"-pcc-follow-log={follow}"] if follow else arguments


def read_log(log: Path) -> FoldLog:
    document = json.loads(log.read_bytes())
    if document["version"] != _LOG_VERSION:
        raise IrgraphError("the pass plugin is of another version; reinstall irgraph")
    folds, survivors = _copies(document["folds"]), _copies(document["survivors"])
    histories = {
        key: OperationHistory(tuple(folds[key]), tuple(survivors[key]))
        for key in [*folds, *survivors]
    }
    return FoldLog(
        frozenset(document["operations"]),
        histories,
        document["regions"],
        frozenset(document["inlined"]),
        frozenset(map(tuple, document["kept"])),
        frozenset(document["may_differ"]),
    )


def differences(plain: FoldLog, threaded: FoldLog) -> tuple[Difference, ...]:
    """The user's operations and calls that may give other bits in the threaded compile."""
    rebound = [*_inlined_only_by(plain, threaded), *_inlined_only_by(threaded, plain)]
    found = [
        Difference(place, frozenset(threaded.regions))
        for symbol, place in rebound
        if symbol in threaded.may_differ
    ]
    for place, kind in sorted(plain.histories.keys() | threaded.histories.keys()):
        before, after = (
            log.histories.get((place, kind), OperationHistory()) for log in (plain, threaded)
        )
        copies = [*before.folds, *before.survivors, *after.folds, *after.survivors]
        if place not in plain.operations or not any(copy.deviates for copy in copies):
            continue
        # An inner loop that starts from `m = 0` is unrolled alike, whatever the chunks around it.
        uneven = kind != "extremum" and _uneven_in_a_region(before, after)
        if not _alike(before, after) or uneven or _fused_and_unfused(after):
            found.append(Difference(place, _suspects(copies, threaded.regions)))
    return tuple(found)


def deviating_places(log: FoldLog) -> set[str]:
    """The operations of which some copy may give other bits than it would in a restructured nest.

    There each runs as written, but for `pow(x, 2)`, which is a product, and every call is inlined.
    """

    def deviates(kind: str, past: OperationHistory) -> bool:
        if kind == "pow":
            return bool(past.survivors) or any(fold.text not in _SQUARES for fold in past.folds)
        return any(copy.deviates for copy in (*past.folds, *past.survivors))

    calls = {place for symbol, place in log.kept if symbol in log.may_differ}
    return calls | {place for (place, kind), past in log.histories.items() if deviates(kind, past)}


def partly_folded_places(log: FoldLog) -> set[str]:
    """The operations that are folded inexactly in some iterations only, and for every caller.

    `differences` would blame any region around one, so that need not be compiled to find out.
    """
    return {
        place
        for (place, kind), past in log.histories.items()
        if place in log.operations and kind != "extremum" and past.survivors
        if any(fold.deviates and not fold.calls for fold in past.folds)
    }


def likeliest_causes(found: Iterable[Difference], threaded: FoldLog) -> frozenset[str]:
    """The loops to give up first: a difference that points at all may follow from another."""
    every = frozenset(threaded.regions)
    narrow = [one.regions for one in found if one.regions != every]
    return frozenset().union(*narrow) or every


def is_on_line(place: str, position: Position) -> bool:
    return lines_below(place, position) == 0


def lines_below(place: str, position: Position) -> int | None:
    """None if the place is in another file."""
    name = os.fsencode(Path(position.file).name).decode(errors="replace")
    file, _, line = place.rpartition(":")[0].rpartition(":")
    return int(line) - position.line if file == name else None


def _copies(rows: Iterable[Mapping[str, Any]]) -> defaultdict[tuple[str, str], list[Copy]]:
    copies = defaultdict(list)
    for row in rows:
        functions, regions = frozenset(row["functions"]), frozenset(row["regions"])
        copy = Copy(row["text"], row["deviates"], tuple(row["calls"]), functions, regions)
        copies[row["place"], row["kind"]].append(copy)
    return copies


def _inlined_only_by(one: FoldLog, other: FoldLog) -> list[tuple[str, str]]:
    """The calls that run this file's body in `one`, and the linker's choice in `other`."""
    still_called = {symbol for symbol, _ in one.kept}
    return [
        (symbol, place)
        for symbol, place in sorted(other.kept - one.kept)
        if (place in one.inlined if place else symbol not in still_called)
    ]


def _alike(before: OperationHistory, after: OperationHistory) -> bool:
    """The same folds were made, before or after inlining, and the same copies were left."""
    folds = [{fold.text for fold in history.folds} for history in (before, after)]
    left = [{(copy.calls, copy.text) for copy in history.survivors} for history in (before, after)]
    if _FOLLOWED in folds[1]:
        stood_for = {text for text in folds[0] if text.startswith(_FOLLOWED)}
        folds[1] = folds[1] - {_FOLLOWED} | stood_for
    return folds[0] == folds[1] and left[0] == left[1]


def _uneven_in_a_region(before: OperationHistory, after: OperationHistory) -> bool:
    """Whether a threaded loop may treat some iterations in one way and some in another.

    Which are which depends on peeling, unrolling and the edges of chunks, so it cannot be matched.
    """
    survivors = (*before.survivors, *after.survivors)
    if any(copy.regions and copy.text in _UNSETTLED_FORMS for copy in survivors):
        return True
    # A fold holds for every copy that is later made by inlining.
    folded = {(fold.calls, bool(fold.regions)) for fold in (*before.folds, *after.folds)}
    forms = defaultdict(set)
    for copy in survivors:
        forms[copy.calls].add(copy.text)
    return any(copy.regions and len(forms[copy.calls]) > 1 for copy in survivors) or any(
        (copy.regions or in_region) and copy.calls[: len(calls)] == calls
        for copy, (calls, in_region) in product(survivors, folded)
    )


def _fused_and_unfused(history: OperationHistory) -> bool:
    """Whether a region's product was fused in one fold and rounded in another, which sets hide."""
    texts = {fold.text for fold in history.folds}
    products = (fold.text.partition(" ")[2] for fold in history.folds if fold.regions)
    return any({f"fused {bits}", f"rounded {bits}"} <= texts for bits in products)


def _suspects(copies: Sequence[Copy], regions: Mapping[str, str]) -> frozenset[str]:
    """The loops that run the operation; else those in the functions around it; else all."""
    running = frozenset(region for copy in copies for region in copy.regions)
    functions = {function for copy in copies for function in copy.functions}
    near = frozenset(region for region, function in regions.items() if function in functions)
    return running or near or frozenset(regions)
