"""Finds functions that copy a test set, by runs of tokens. Layout and brackets do not count."""

from collections.abc import Iterable, Sequence
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.outline import Function

_RUN = 12  # tokens
_COPIED_SHARE = 0.6
_COPIED_STRETCH = 48  # runs in a row: a test set's loop inside a longer function
_SKIPPED = frozenset({b"", b"(", b")", b"{", b"}"})
_FACTORS = np.random.default_rng(0).integers(0, 2**64, _RUN, np.uint64) | np.uint64(1)


class Originals:
    def __init__(self, documents: Iterable[Document]) -> None:
        runs = [_runs(document.outline.words) for document in documents]
        self._runs = np.unique(np.concatenate([np.zeros(1, np.uint64), *runs]))

    def copies_in(self, document: Document) -> list[Function]:
        words = document.outline.words
        return [f for f in document.outline.functions if self._is_copy(words[f.body : f.end])]

    def _is_copy(self, words: Sequence[bytes]) -> bool:
        runs = _runs(words)
        seen = self._runs[self._runs.searchsorted(runs, "right") - 1] == runs
        return (
            bool(seen.sum() > _COPIED_SHARE * len(runs))
            or b"\1" * _COPIED_STRETCH in seen.tobytes()
        )


def _runs(words: Sequence[bytes]) -> NDArray[np.uint64]:
    codes = np.array([crc32(word) for word in words if word not in _SKIPPED], np.uint64)
    return np.correlate(codes, _FACTORS) if len(codes) >= _RUN else codes[:0]
