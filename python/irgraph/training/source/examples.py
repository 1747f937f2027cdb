"""Each model's examples from one file."""

from collections.abc import Iterator, Sequence
from random import Random

import numpy as np

from irgraph.models.transformer.vocabulary import SLOTS, Mark, Vocabulary
from irgraph.tools.suggest.coding import FRAMEWORK_IDS, Coder
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.frameworks import Written
from irgraph.tools.suggest.lexing import Kind
from irgraph.tools.suggest.openmp.clauses import read_clauses
from irgraph.tools.suggest.suggestion import Framework
from irgraph.tools.suggest.windows import Ids, Window, loop_window, read
from irgraph.tools.suggest.writing import LONGEST_ANSWER
from irgraph.training.source.dataset import Example
from irgraph.training.source.stripping import Gaps, Stripped

_LONGEST_SPELLING = 32
_BRANCHES = frozenset(b"if for while case catch && || ?".split())
_UNSHARED_LOOPS = frozenset({b"target", b"teams", b"distribute", b"taskloop"})


def language_examples(
    document: Document, vocabulary: Vocabulary, context: int, *, anonymous: bool
) -> Iterator[Example]:
    """The file in chunks of at most `context` ids."""
    start = Mark.ANONYMOUS if anonymous else Mark.NAMED
    coder, ids = Coder(vocabulary, anonymous=anonymous), [int(start)]
    for at in range(len(document.tokens)):
        if len(ids) >= context - _LONGEST_SPELLING:
            yield Example(np.array(ids[:context]))
            coder, ids = Coder(vocabulary, anonymous=anonymous), [start]
        ids += coder.encode(document, at)
    if len(ids) > 1:
        yield Example(np.array([*ids, Mark.END][:context]))


def is_in(ids: Ids, section: range) -> np.typing.NDArray[np.bool_]:
    return (section.start <= ids) & (ids < section.stop)


def as_targets(ids: Ids, vocabulary: Vocabulary) -> Ids:
    """A slot that is spelled is a fresh one."""
    is_spelled = is_in(np.roll(ids, -1, -1), vocabulary.pieces)
    is_spelled[..., -1] = False
    return np.where(is_in(ids, SLOTS) & is_spelled, Mark.FRESH, ids)


def gap_examples(
    stripped: Stripped, vocabulary: Vocabulary, random: Random, *, tree: bool, empty_share: float
) -> Iterator[Example]:
    """Of the windows that lack nothing, `empty_share` are kept, so that silence is learnt too."""
    for gaps in stripped.gaps():
        if gaps.missing or random.random() < empty_share:
            example = _gap_example(stripped, gaps, Coder(vocabulary), tree)
            if len(example.answer) + len(example.chosen) < LONGEST_ANSWER:
                yield example


def _gap_example(stripped: Stripped, gaps: Gaps, coder: Coder, tree: bool) -> Example:
    reading = read(stripped.document, gaps.window, coder, tree=tree)
    answer: list[int] = []
    for _, each in gaps.missing:
        ids = coder.encode_all(stripped.original, range(each.start, each.end))
        answer += [FRAMEWORK_IDS[each.framework], *(n for n in ids if n != Mark.LINE_END)]
        answer.append(Mark.LINE_END)
    return Example(
        reading.ids,
        reading.positions[reading.positions != np.arange(len(reading.ids))],
        reading.places,
        reading.places[[place for place, _ in gaps.missing]],
        np.array(answer, np.int64),
        np.array(_size(stripped.document, gaps.window)),
    )


def _size(document: Document, window: Window) -> tuple[int, int]:
    """Cyclomatic complexity, and lines of code."""
    tokens = document.tokens[window.start : window.end]
    return 1 + sum(token.text in _BRANCHES for token in tokens), sum(t.first for t in tokens)


def clause_examples(
    document: Document, pragmas: Sequence[Written], vocabulary: Vocabulary
) -> Iterator[Example]:
    """One for each `omp for`. Offloaded loops share their variables by other rules."""
    for pragma in pragmas:
        words = [token.text for token in document.tokens[pragma.start : pragma.end]]
        is_shared = b"for" in words and _UNSHARED_LOOPS.isdisjoint(words)
        if is_shared and document.outline.word(pragma.end) == b"for":
            window, coder = loop_window(document, pragma.end), Coder(vocabulary)
            reading = read(document, window, coder)
            tokens = document.tokens[window.start : window.end]
            names = dict.fromkeys(token.text for token in tokens if token.kind is Kind.NAME)
            label = Document(b"for" + read_clauses(words).among(list(names)).text())
            ids = coder.encode_all(label, range(len(label.tokens)))
            answer = np.array([FRAMEWORK_IDS[Framework.OPENMP], *ids, Mark.LINE_END])
            yield Example(reading.ids, places=reading.places, chosen=reading.places, answer=answer)
