"""Copies of a loop's own parts."""

from collections.abc import Sequence

from irgraph.emit.c.text import LoopText, Replacement
from irgraph.facts.sites import RangeAccess

_RANGE, _BEGIN, _END = "__pcc_hidden_range", "__pcc_hidden_begin", "__pcc_hidden_end"
# No call can choose these functions, but ordinary lookup ends where it finds one.
LOOKUP_BARRIER = "namespace __pcc_lookup { void begin(); void end(); }\n"


def start(text: LoopText) -> None:
    """The initialiser, and what a range-for does before its first test."""
    text.copy("initialiser", after=";")
    if text.layout.range:
        text.copy("range", f"auto &&{_RANGE} =", ";")
        text.code(_range_ends(text.layout.range))


def _range_ends(access: RangeAccess) -> str:
    begin, end = {
        "array": (_RANGE, f"{_RANGE} + sizeof({_RANGE}) / sizeof(*{_RANGE})"),
        "member": (f"{_RANGE}.begin()", f"{_RANGE}.end()"),
        "free": (_by_argument("begin"), _by_argument("end")),
    }[access]
    return f"auto {_BEGIN} = {begin}; auto {_END} = {end};"


def _by_argument(function: str) -> str:
    """A call that only argument-dependent lookup resolves: `LOOKUP_BARRIER` hides all the rest."""
    return f"__extension__({{ using __pcc_lookup::{function}; {function}({_RANGE}); }})"


def _condition(text: LoopText, before: str = "", after: str = "") -> None:
    if text.layout.range:
        text.code(f"{before}{_BEGIN} != {_END}{after}")
    else:
        text.copy("condition", before, after)


def discarded_condition(text: LoopText, before: str = "", after: str = "") -> None:
    """The condition for its effects alone, which include those of its conversion to `bool`."""
    _condition(text, f"{before}(void)((", f") ? 1 : 0){after}")


def increment(text: LoopText, before: str = "", after: str = "") -> None:
    if text.layout.range:
        text.code(f"{before}++{_BEGIN}{after}")
    else:
        text.copy("increment", before, after)


def original_loop(text: LoopText, column: int, *, is_copy: bool = False) -> None:
    """The loop as written, once it has started."""
    _hints(text)
    text.code("for (;", column=column)
    _condition(text)
    text.code(";")
    increment(text)
    text.code(")")
    _body(text, is_copy=is_copy)


def counted_loop(
    text: LoopText,
    column: int,
    left: str,
    *,
    independent: bool = False,
    replacements: Sequence[Replacement] = (),
) -> None:
    """A copy of the loop that runs as many iterations as the variable `left` says."""
    _hints(text)
    text.code(f"for (; {left} > 0", column=column)
    discarded_condition(text, "&& (", ", 1)")
    text.code(f"; --{left}")
    increment(text, ", (void)(", ")")
    text.code(")", "{ __pcc_independent();" if independent else "{")
    _body(text, is_copy=True, replacements=replacements)
    text.code("}")


def interrupted_loop(text: LoopText, column: int, left: str) -> None:
    """A copy of the loop that stops before a test if `left` is used up, and leaves it negative."""
    _hints(text)
    text.code(f"for (; --{left} >= 0", column=column)
    _condition(text, "&& ((", ") ? 1 : 0)")
    text.code(";")
    increment(text)
    text.code(")")
    _body(text, is_copy=False)


def _hints(text: LoopText) -> None:
    text.code(*(f"#pragma clang loop {hint}" for hint in text.layout.hints))


def _body(text: LoopText, *, is_copy: bool, replacements: Sequence[Replacement] = ()) -> None:
    text.code("{", *(f"__label__ {label};" for label in text.layout.labels if is_copy))
    if text.layout.range:
        text.copy("element", after=f"= *{_BEGIN};")
    text.copy("body", after="}", replacements=replacements)
