"""A file with some of its directives taken out, window by window."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.frameworks import Written, without
from irgraph.tools.suggest.windows import Window, windows


@dataclass(frozen=True, slots=True)
class Gaps:
    """`missing` has the original's directives, each with its number among the window's places."""

    window: Window
    missing: Sequence[tuple[int, Written]]


class Stripped:
    def __init__(self, original: Document, removed: Sequence[Written]) -> None:
        self.original = original
        text, lines = without(original, removed)
        self.document = Document(text, cxx=original.cxx) if removed else original
        self._before: dict[int, list[Written]] = defaultdict(list)
        for line, each in zip(lines, removed, strict=True):
            self._before[self.document.outline.token_on(line)].append(each)

    def gaps(self) -> Iterator[Gaps]:
        """A directive that stood where the rest leaves no place goes to the next place."""
        for window in windows(self.document):
            last = len(window.places) - 1
            missing = [
                (min(bisect_left(window.places, at), last), each)
                for at, directives in self._before.items()
                if window.start <= at < window.end
                for each in directives
            ]
            yield Gaps(window, missing)

    def words(self, directive: Written) -> tuple[bytes, ...]:
        return tuple(token.text for token in self.original.tokens[directive.start : directive.end])
