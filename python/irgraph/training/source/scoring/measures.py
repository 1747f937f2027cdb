"""The measures that several models share, and the form in which every score is reported."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from irgraph.models.weights import needs_torch


@dataclass(frozen=True, slots=True)
class Scores:
    """`rows` has each method's figures by column. A whole number is a count."""

    title: str
    rows: Mapping[str, Mapping[str, float]]


def share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def f1(hits: int, predicted: int, true: int) -> float:
    return share(2 * hits, predicted + true)


def code_bleu(references: Sequence[Sequence[bytes]], guesses: Sequence[Sequence[bytes]]) -> float:
    """Over all pairs together. Code with no data flow is scored on the other three parts."""
    with needs_torch("CodeBLEU"):
        from codebleu import calc_codebleu

    logging.disable(logging.WARNING)
    try:
        parts = calc_codebleu(_texts(references), _texts(guesses), "cpp")
    finally:
        logging.disable(logging.NOTSET)
    # The package counts a data-flow match of nothing as a full one.
    names = ["ngram", "weighted_ngram", "syntax"]
    names += ["dataflow"] if parts["dataflow_match_score"] else []
    return float(sum(parts[f"{name}_match_score"] for name in names) / len(names))


def _texts(codes: Sequence[Sequence[bytes]]) -> list[str]:
    return [b" ".join(words).decode(errors="replace") for words in codes]
