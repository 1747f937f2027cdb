"""Completes a directive with the clauses that OpenMP implies and the paper's labels spell out."""

from collections.abc import Collection, Iterator, Sequence

from irgraph.facts.sites import CapturedVariable, Site, Unit
from irgraph.models.clauses import NONE, ClauseSet
from irgraph.models.contraph.tokens import lexemes

_AFTER_POINTER = ("[", "->")
_ENDS_OF_OPERANDS = (")", "]", "++", "--")


def completed(unit: Unit, site: Site, clauses: ClauseSet, named: Collection[str]) -> ClauseSet:
    """`clauses` and the unsaid ones. `named` are the variables that have a clause already.

    A counter or temporary that is declared outside the loop is `private`. A local number that the
    body only reads is `firstprivate`, unless it counts a loop around this one.
    """
    if clauses == NONE:
        return clauses
    header, body = _split(lexemes(site.text))
    found = set(clauses)
    if header[3:4] == ["="] and header[2] not in named:
        found.add("private")
    settled = {*named, *_counters_around(unit, site)}
    for variable in captured(site):
        if variable.scalar and variable.name not in named:
            uses = list(_uses(variable.name, body))
            if any(after == "=" and before != "*" for before, after in uses):
                found.add("private")
            elif variable.by_value and variable.name not in settled and _is_number(variable, uses):
                found.add("firstprivate")
    return frozenset(found)


def captured(site: Site) -> Sequence[CapturedVariable]:
    return site.instances[0].captured if site.instances else ()


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    depth = 0
    for at, word in enumerate(words):
        depth += (word == "(") - (word == ")")
        if word == ")" and not depth:
            return words[: at + 1], words[at + 1 :]
    return words, []


def _counters_around(unit: Unit, site: Site) -> Iterator[str]:
    while site.parent is not None:
        site = unit.sites[site.parent]
        header, _ = _split(lexemes(site.text))
        if "=" in header:
            yield header[header.index("=") - 1]


def _uses(name: str, words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The words around each use. A `*` in front is always one that follows a pointer."""
    padded = [";", ";", *words, ";"]
    for earlier, before, word, after in zip(*(padded[n:] for n in range(4)), strict=False):
        if word == name and before not in (".", "->"):
            is_product = before == "*" and (earlier[-1].isalnum() or earlier in _ENDS_OF_OPERANDS)
            yield "" if is_product else before, after


def _is_number(variable: CapturedVariable, uses: Sequence[tuple[str, str]]) -> bool:
    followed = any(before == "*" or after in _AFTER_POINTER for before, after in uses)
    return bool(uses) and not (variable.indexed or followed)
