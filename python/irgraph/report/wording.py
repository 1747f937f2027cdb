"""One obstacle in the user's words: their expressions and names, and a remedy that fits it."""

import re
from collections.abc import Sequence
from itertools import pairwise

from irgraph.facts.library import is_reentrant, is_standard
from irgraph.facts.names import short_name
from irgraph.facts.reasons import REASONS
from irgraph.facts.sites import Unit
from irgraph.facts.verdicts import Frame, Obstacle, Position
from irgraph.report.records import Note, Reason

# It comes before the remedy for a call into another file, until a link has had its chance.
AWAITS_LINK = "the link may still thread this loop, if pcc compiles that file too; otherwise "
UNSEEN = ("unknown-call", "attribute-only-call")

_LONGEST_QUOTE = 60
# The reasons whose subject is a function, or a variable that its first note does not quote.
_NAMED = (*UNSEEN, "stateful-call", "unseen-code", "may-throw", "callee-state", "lent-variable")
_SUBSCRIPT = r"\[(?:[^][]|\[(?:[^][]|\[[^][]*])*])*]"


def obstacle_reason(unit: Unit, obstacle: Obstacle) -> Reason:
    """`unit` may have no text, as after a link."""
    code, trails = told_code(obstacle), _trails(obstacle)
    wording, name = REASONS[code], _subject(unit, obstacle, trails[0] if trails else ())
    subject = f"'{_cut(name)}'" if name else wording.unnamed
    access = _text(unit, users_part(unit, trails[0])[0].position) if trails else ""
    notes = (
        _note(unit, users_part(unit, trail), template, subject)
        for template, trail in zip(wording.notes, trails, strict=False)
    )
    return Reason(
        code,
        wording.message.format(subject=subject, detail=obstacle.detail),
        _remedy(code, obstacle, access).format(subject=subject),
        tuple(note for note in notes if note.line),
        subject=name if "{subject}" in wording.message else "",
    )


def users_part(unit: Unit, trail: Sequence[Frame]) -> Sequence[Frame]:
    """Without the frames inside library code, of which no text is known."""
    quoted = (depth for depth, frame in enumerate(trail) if unit.describe(frame.position))
    return trail[next(quoted, len(trail) - 1) :]


def is_unseen(obstacle: Obstacle) -> bool:
    """Whether it is a call of code that only a link could see."""
    return obstacle.code in UNSEEN and not _is_librarys(obstacle.subject)


def _is_librarys(symbol: str) -> bool:
    """The list of standard symbols lacks those of libc++."""
    return symbol.startswith(("_ZNSt3__1", "_ZNKSt3__1")) or is_standard(symbol)


def _trails(obstacle: Obstacle) -> Sequence[Sequence[Frame]]:
    return obstacle.trails or [(Frame(place, ""),) for place in obstacle.places]


def told_code(obstacle: Obstacle) -> str:
    """The analysis does not tell the library's functions from those of other files."""
    is_library = obstacle.code == "unknown-call" and is_standard(obstacle.subject)
    return "stateful-call" if is_library and not is_reentrant(obstacle.subject) else obstacle.code


def _remedy(code: str, obstacle: Obstacle, access: str) -> str:
    usual = REASONS[code].remedy
    if code == "carried-dependence" and re.fullmatch(r"\w+((\.|->)\w+)*", access):
        return "work on a local variable in the loop, and assign {subject} afterwards"
    if code == "carried-dependence" and access.endswith(")") and "[" not in access:
        return "give each iteration an object or elements of its own"
    if code in UNSEEN and not is_unseen(obstacle):
        return "move the call out of the loop"
    if code == "unknown-call" and not obstacle.subject:
        return "call the function by its name, in one loop for each function"
    if code == "unknown-call":
        return AWAITS_LINK + usual
    if code == "volatile-access" and _is_in_shared_pointer(obstacle):
        return "take a reference to the shared_ptr, or its get(), in place of a copy"
    return usual


def _is_in_shared_pointer(obstacle: Obstacle) -> bool:
    return any("shared_" in frame.function for trail in obstacle.trails for frame in trail[:-1])


def _subject(unit: Unit, obstacle: Obstacle, trail: Sequence[Frame]) -> str:
    name = obstacle.subject and short_name(unit.spelling(obstacle.subject))
    if not REASONS[obstacle.code].notes or not trail:
        return "" if name == "this" else name
    own = users_part(unit, trail)
    if obstacle.code not in _NAMED:
        return _object(name, _text(unit, own[0].position))
    # The user called `putchar` or `at`, and knows nothing of what those call.
    if len(own) < len(trail) and (obstacle.code == "may-throw" or _is_librarys(obstacle.subject)):
        return short_name(trail[-len(own) - 1].function)
    return name


def _object(variable: str, access: str) -> str:
    """The analysis knows only the variable from which an access starts, such as `this`."""
    is_hidden = variable in ("", "this") or variable.startswith("__")
    if not (is_hidden or access.startswith((f"{variable}.", f"{variable}->"))):
        return variable
    if access.endswith(")"):  # a call, which may touch any member of its object
        access = re.sub(r"(\.|->)\w+\(.*", "", access)
    return "" if access.endswith(")") else re.sub(f"(?:{_SUBSCRIPT})+$", "", access)


def _note(unit: Unit, trail: Sequence[Frame], template: str, subject: str) -> Note:
    def placed(position: Position, message: str, calls: tuple[Note, ...] = ()) -> Note:
        place = unit.locate(position)
        return Note(place.file, place.line, place.column, message, calls)

    text = _cut(_text(unit, trail[0].position))
    message = template.format(subject=subject, code=f"'{text}'" if text else "this")
    calls = (
        placed(call.position, _cut(_text(unit, call.position)) or short_name(callee.function))
        for callee, call in pairwise(trail)
    )
    return placed(trail[0].position, message, tuple(calls)[::-1])


def _text(unit: Unit, position: Position) -> str:
    return " ".join((unit.describe(position) or "").split())


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else f"{text[: _LONGEST_QUOTE - 3]}..."
