"""Cuts functions into stretches that the encoder can read at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irgraph.models.transformer.vocabulary import Mark
from irgraph.tools.suggest import xsbt
from irgraph.tools.suggest.coding import TAG_IDS, Coder
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.outline import Function

LONGEST = 750  # tokens
_LONGEST_HEAD = 40

Ids = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Window:
    """The tokens from `start` to `end`. Something can be put in front of each of `places`."""

    start: int
    end: int
    places: Sequence[int]
    function: Function | None = None


@dataclass(frozen=True, slots=True)
class Reading:
    """The encoder's input. `places` has the index in `ids` of each of the window's places."""

    ids: Ids
    positions: Ids
    places: Ids


def windows(document: Document) -> Iterator[Window]:
    for function in document.outline.functions:
        places = document.outline.places(function)
        start = function.start
        while start < function.end:
            end = _cut(document, places, start) if function.end - start > LONGEST else function.end
            if inside := [at for at in places if start <= at < end]:
                yield Window(start, end, inside, function)
            start = end


def loop_window(document: Document, loop: int) -> Window:
    return Window(loop, min(document.outline.statement_end(loop), loop + LONGEST), [loop])


def _cut(document: Document, places: Sequence[int], start: int) -> int:
    """At the outermost place of the last third, which an edit above seldom moves."""
    words = document.outline.words[start : start + LONGEST]
    depths = np.cumsum([0, *((word == b"{") - (word == b"}") for word in words)])
    late = [at for at in places if LONGEST * 2 // 3 <= at - start <= LONGEST]
    return min(late, key=lambda at: (depths[at - start], -at), default=start + LONGEST)


def read(document: Document, window: Window, coder: Coder, *, tree: bool = False) -> Reading:
    """With `tree`, X-SBT follows the code. Each tag has the position of its token."""
    function = window.function
    ids: list[int] = [Mark.NAMED]
    if function and window.start > function.body:
        head = range(function.start, function.body + 1)[:_LONGEST_HEAD]
        ids += [*coder.encode_all(document, head), Mark.GAP]
    starts = {}
    for at in range(window.start, window.end):
        starts[at] = len(ids)
        ids += coder.encode(document, at)
    ids.append(Mark.GAP if function and window.end < function.end else Mark.END)
    positions = list(range(len(ids)))
    for at, tag in xsbt.tags(document.outline, function) if tree and function else ():
        if at in starts:
            ids.append(TAG_IDS[tag])
            positions.append(starts[at])
    return Reading(np.array(ids), np.array(positions), np.array([starts[p] for p in window.places]))
