"""Continues a text with our language model, to the end of the function that it leaves open."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

import numpy as np

from irgraph.models.transformer.inference import Cache, Floats, load
from irgraph.models.transformer.shape import Task
from irgraph.models.transformer.vocabulary import SLOTS, Mark
from irgraph.tools.suggest.coding import Coder
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.spacing import as_code
from irgraph.tools.suggest.tokompiler import ROLES
from irgraph.tools.suggest.windows import Ids
from irgraph.tools.suggest.writing import next_id

_IDS_PER_TOKEN = 2


def complete(
    document: Document, most_tokens: int, weights: Path | None = None, *, anonymous: bool = False
) -> bytes:
    """What to append to the text."""
    words = continuation(document, most_tokens, weights, anonymous=anonymous)
    code = as_code(words, _depth(document.outline.words))
    last_line = document.text.rpartition(b"\n")[2].rpartition(b"\r")[2]
    if not last_line:
        return code
    has_comment = b"//" in last_line
    return b"\n" + code if has_comment else b" " * (not last_line[-1:].isspace()) + code.lstrip()


def continuation(
    document: Document, most_tokens: int, weights: Path | None = None, *, anonymous: bool = False
) -> list[bytes]:
    """With `anonymous`, the model sees Tokompiler's form, and its own names are placeholders."""
    model = load(Task.LANGUAGE, weights)
    room = min(_IDS_PER_TOKEN * most_tokens + 8, model.shape.context // 2)
    first = max(len(document.tokens) - model.shape.context + room, 0)
    while True:
        coder = Coder(model.vocabulary, anonymous=anonymous)
        ids = [Mark.ANONYMOUS if anonymous else Mark.NAMED]
        prompt = [*ids, *coder.encode_all(document, range(first, len(document.tokens)))]
        if (excess := len(prompt) + room - model.shape.context) <= 0:
            break
        first += excess // 4 + 1
    if prompt[-1] == Mark.LINE_END and b"\n" not in document.text[document.tokens[-1].end :]:
        prompt.pop()  # the directive goes on
    cache, written = Cache(model.shape, len(prompt) + room), list[int]()
    braces = {model.vocabulary.word_ids.get(b"{"): 1, model.vocabulary.word_ids.get(b"}"): -1}
    depth, unread = _depth(document.outline.words), prompt
    pieces = model.vocabulary.pieces
    given = [each for each in prompt if each not in pieces]
    while len(written) < room:
        positions = range(cache.used, cache.used + len(unread))
        logits = model.run(cache, cache.inputs(unread, positions)).logits[0]
        whole = [each for each in written if each not in pieces]
        last = next_id(steered(logits, given, whole), coder, written, [Mark.LINE_END, Mark.END])
        if last == Mark.END:
            break
        unread = [coder.take_slot() if last == Mark.FRESH else last]
        written += unread
        depth += braces.get(last, 0)
        if last in braces and depth <= 0:
            break
    while written and (written[-1] in pieces or coder.texts.get(written[-1]) == b""):
        written.pop()  # a spelling that was cut short
    return (_numbered if anonymous else Coder.decode)(coder, written)[:most_tokens]


def _numbered(coder: Coder, written: Sequence[int]) -> list[bytes]:
    """A new placeholder is spelled by its role alone, and takes a number here."""
    old = {slot for slot, text in coder.texts.items() if text}
    words, numbers = coder.decode(written), count(1)
    tokens = [each for each in written if each not in coder.vocabulary.pieces]
    names = {
        slot: b"%b_%d" % (coder.texts[slot], next(numbers))
        for slot in dict.fromkeys(tokens)
        if slot in SLOTS and slot not in old and coder.texts[slot] in ROLES
    }
    return [names.get(each, word) for each, word in zip(tokens, words, strict=True)]


def _depth(words: Sequence[bytes]) -> int:
    return max(words.count(b"{") - words.count(b"}"), 0)


# Logits are biased towards sequences in the user's text, and against the model repeating itself.
_LONGEST_MATCH = 6
_GAIN = 3.0  # to a logit, for each id that matches
_LOOP = 8  # ids
_LOSS = 30.0


def steered(logits: Floats, given: Sequence[int], written: Sequence[int]) -> Floats:
    """An id gains for following the same ids in `given`, and loses for that in `written`."""
    ids = np.array([*given, *written])
    matches = _matches(ids)
    bias = np.zeros_like(logits)
    np.maximum.at(bias, ids[: len(given)], _GAIN * matches[: len(given)].clip(max=_LONGEST_MATCH))
    bias[ids[len(given) :][matches[len(given) :] >= _LOOP]] -= _LOSS
    return logits + bias


def _matches(ids: Ids) -> Ids:
    """For each id, how many of those before it are also the last ones."""
    lengths, unbroken = np.zeros_like(ids), np.ones(len(ids), bool)
    for back in range(1, min(_LOOP, len(ids)) + 1):
        unbroken[:back] = False
        unbroken[back:] &= ids[:-back] == ids[-back]
        lengths += unbroken
    return lengths
