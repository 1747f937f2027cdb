"""Reads a loop's header in the one form that OpenMP and OpenACC accept."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from irgraph.facts.sites import PartName, Site
from irgraph.tools.annotate.expansion import Expansion
from irgraph.tools.annotate.refusal import Refusal
from irgraph.tools.annotate.tokens import is_name, on_one_line, outermost

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}
_LOOSER_THAN_SHIFTS = {*_MIRRORED, "==", "<=>", "&", "^", "|", "&&", "||", "?", ",", "and", "or"}
_CHANGES = re.compile(r"\+\+|--|([-+*/%&|^]|<<|>>)?=|\{|new|delete")
_CASTS = re.compile(r"\b(static_cast|min|max) < [\w: *]+ >")
_HARMLESS_CALLS = {"sizeof", "static_cast", "min", "max", "size", "data", "begin", "cbegin"}
_PATH = r"\w+(?:(?:\.|->)\w+)*"
_FORM = "its header is not of the form `for (i = start; i < end; i += step)`"


@dataclass(frozen=True, slots=True)
class Counted:
    """`for (counter = start; counter comparison bound; counter += step)`, in expanded tokens."""

    counter: str
    declares: bool
    start: tuple[str, ...]
    start_text: str  # as written
    comparison: str
    bound: tuple[str, ...]
    step: tuple[str, ...]  # without its sign
    adds: bool

    @property
    def literal_step(self) -> int | None:
        size = literal(self.step)
        return size if size is None or self.adds else -size

    @property
    def range(self) -> str:
        """The container at whose beginning it starts, if there is one."""
        found = re.fullmatch(rf"({_PATH})\.c?begin\(\)", "".join(self.start))
        return found[1] if found else ""

    @property
    def typed_start(self) -> str:
        """An expression of the start's type, once promoted."""
        return f"({' '.join(self.start)}) + 0"

    @property
    def typed_bound(self) -> str:
        return f"({' '.join(self.bound)}) + 0"


@dataclass(frozen=True, slots=True)
class Ranged:
    """A range-for over a variable or a member."""

    range: str


Header = Counted | Ranged


def literal(words: Sequence[str]) -> int | None:
    found = re.fullmatch(r"\(*(0|[1-9]\d*)[uUlL]*\)*", "".join(words))
    return int(found[1]) if found else None


def _calls(words: Sequence[str]) -> set[str]:
    """The names in front of an argument list. A call through an expression gives a bracket."""
    plain = _CASTS.sub(r"\1", " ".join(words)).split()
    return {a for a, b in pairwise(plain) if b == "(" and (is_name(a) or a in ("]", ">"))}


def read_header(site: Site, expansion: Expansion, text: str) -> Header:
    def written(name: PartName) -> str:
        part = site.layout.parts.get(name) if site.layout else None
        return on_one_line(text[part.begin : part.end]) if part else ""

    if site.form == "range-for":
        words = written("range")
        if len(expansion.header) > 1 or not re.fullmatch(rf"\*?{_PATH}", words):
            raise Refusal("its range is not a plain variable")
        return Ranged(f"({words})" if words.startswith("*") else words)
    if site.form != "for":
        raise Refusal("only a `for` loop can take the pragma")

    if len(expansion.header) != 3:
        raise Refusal(_FORM)
    initialiser, condition, increment = expansion.header
    equals = initialiser.index("=") if "=" in initialiser else 0
    declared, start = initialiser[:equals], initialiser[equals + 1 :]
    if not declared or "," in dict(outermost(initialiser)).values():
        raise Refusal(_FORM)
    counter, start_text = declared[-1], written("initialiser").partition("=")[2].strip()
    comparison, bound = _test(counter, condition)
    adds, step = _increment(counter, increment)
    if not start_text or counter in (*start, *bound, *step):
        raise Refusal(_FORM)
    # A compiler may evaluate each of them any number of times.
    changes = any(map(_CHANGES.fullmatch, (*start, *bound, *step)))
    if changes or (_calls(start) | _calls(step)) - _HARMLESS_CALLS:
        raise Refusal("its header may have a side effect; compute the start and step before it")
    return Counted(counter, len(declared) > 1, start, start_text, comparison, bound, step, adds)


def _operators(words: Sequence[str]) -> set[str]:
    """The binary ones outside all brackets."""
    plain = _CASTS.sub(r"\1", " ".join(words)).split()
    return {word for place, word in outermost(plain) if place}


def _test(counter: str, words: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    if len(words) > 2 and words[0] == counter and words[1] in _MIRRORED:
        comparison, bound = words[1], words[2:]
    elif len(words) > 2 and words[-1] == counter and words[-2] in _MIRRORED:
        comparison, bound = _MIRRORED[words[-2]], words[:-2]
    else:
        raise Refusal(_FORM)
    if _operators(bound) & _LOOSER_THAN_SHIFTS:
        raise Refusal(_FORM)
    return comparison, bound


def _increment(counter: str, words: tuple[str, ...]) -> tuple[bool, tuple[str, ...]]:
    match words:
        case ("++" | "--" as sign, name) | (name, "++" | "--" as sign) if name == counter:
            return sign == "++", ("1",)
        case (name, "+=" | "-=" as sign, *step) if name == counter and "," not in _operators(step):
            return sign == "+=", tuple(step)
        case (name, "=", again, "+" | "-" as sign, step_word) if name == again == counter:
            return sign == "+", (step_word,)
    raise Refusal(_FORM)
