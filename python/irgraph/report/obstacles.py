"""All the obstacles of a serial loop in one list, with what truly keeps it serial first.

A loop is serial if its iterations cannot run in any order, and its effects cannot be kept in order
either. So an obstacle to both counts for more than one that an ordered plan would have taken.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from irgraph.facts.diagnoses import Diagnosis
from irgraph.facts.loops import Loop
from irgraph.facts.reasons import REASONS, classes_of
from irgraph.facts.sites import Unit
from irgraph.facts.verdicts import Obstacle, Position
from irgraph.report.records import LoopRecord, Reason, nothing_to_lift, plain_reason
from irgraph.report.wording import UNSEEN, is_unseen, obstacle_reason, told_code, users_part

TOO_SMALL = ("small-bound", "set-up-code")
# Real dependences, those first that no ordered plan takes.
_DEPENDENCES = ("carried-dependence", "seen-dependence", "shared-container", "carried-scalar")
# An ordered plan takes these, so they matter only in a loop that is too light for one.
_EFFECTS = ("stateful-call", "early-exit", "may-throw", "allocation")
# Of the obstacles at one call of the library, or on one variable, the first here says the most.
_IN_LIBRARY = (
    "shared-container",
    "stateful-call",
    "volatile-access",
    "unknown-call",
    "allocation",
    "may-throw",
)
_ON_MEMORY = (
    "shared-container",
    "thread-local",
    "carried-dependence",
    "carried-scalar",
    "maybe-unwritten",
    "unknown-subscript",
    "possible-alias",
)
_MOST_NOTES = 4
_NO_NEED = "nothing needs to change"
_LEAST_THREADED = 0.1  # of a time step's work
_IF_TIME_STEP = (
    "nothing needs to change if that inner loop holds the time, which `irgraph hotspots` measures"
)
_PRAGMA = (
    "if no iteration touches what another one writes, put '#pragma pcc independent' before the loop"
)


def with_obstacles(record: LoopRecord, unit: Unit, loop: Loop, found: Diagnosis) -> LoopRecord:
    """With nothing `found`, the loop's first obstacle is its only one."""
    assert loop.obstacle
    obstacles = _distinct(unit, found.obstacles) or [loop.obstacle]
    form = loop.site.obstacle if found.obstacles else None
    if form and form.code == "loop-form":
        obstacles = [each for each in obstacles if each.code != "not-counted"]
    second = record.not_ordered
    is_profiled = loop.usage or loop.obstacle.code in ("never-ran", "stale-profile")
    if second and second.code in TOO_SMALL and (is_profiled or any(map(is_unseen, obstacles))):
        second = None  # the bound knows no profile, and not what an unseen call costs
    first = [obstacle_reason(unit, form)] if form else []
    reasons = _merged([*first, *(obstacle_reason(unit, each) for each in obstacles)])
    reasons.sort(key=lambda reason: _rank(reason, first, second))
    is_shown = any("ShowsDependence" in classes_of(reason.code) for reason in reasons)
    record = replace(record, verdict="dependent" if is_shown else record.verdict)
    if second and second.code in TOO_SMALL:
        return too_small(record, reasons, second)
    return listing(record, _with_remedies(unit, loop, reasons, second, found), second)


def listing(record: LoopRecord, reasons: Sequence[Reason], second: Reason | None) -> LoopRecord:
    """`second` is why keeping its effects in order did not get it threads."""
    is_told = second and any(second.code == reason.code for reason in reasons)
    return replace(
        record, reason=reasons[0], obstacles=tuple(reasons), not_ordered=None if is_told else second
    )


def too_small(record: LoopRecord, reasons: Sequence[Reason], size: Reason) -> LoopRecord:
    """No remedy is worth following, and only what no plan could take comes before the size."""
    listed = _without_remedies(reasons)
    listed.insert(sum(it.code in _DEPENDENCES[:2] for it in listed), replace(size, remedy=_NO_NEED))
    return listing(record, listed, None)


def is_time_step(whole: float, own: float, threaded: float) -> bool:
    """By a loop's work: all of it, that in no inner loop, and that in loops with threaded plans."""
    return threaded > 0 and threaded >= max(own, _LEAST_THREADED * whole)


def around_threads(record: LoopRecord) -> LoopRecord:
    """For a loop that runs threaded ones. A compile cannot tell whether `is_time_step` holds."""
    ordered = record.not_ordered.code if record.not_ordered else None
    codes = {reason.code for reason in record.obstacles}
    if nothing_to_lift(record):
        return record
    if ordered != "inner-loop-chosen" and codes.isdisjoint((*_DEPENDENCES, "not-counted")):
        return record
    return time_step(record, record.obstacles)


def time_step(record: LoopRecord, reasons: Sequence[Reason]) -> LoopRecord:
    """Threads seem to belong inside it, and only a dependence comes before saying so."""
    listed = _without_remedies(reasons)
    inner = replace(plain_reason("inner-loop-chosen"), remedy=_IF_TIME_STEP)
    listed.insert(sum(map(is_dependence, listed[:1])), inner)
    return listing(record, listed, None)


def no_time_step(record: LoopRecord) -> LoopRecord:
    """Takes back `time_step`, for a loop whose work is not in the threaded loops inside it."""
    if all(it.remedy != _IF_TIME_STEP for it in record.obstacles):
        return record
    others = [it for it in record.obstacles if it.remedy != _IF_TIME_STEP]
    return listing(record, others or _without_remedies(record.obstacles), None)


def is_dependence(reason: Reason) -> bool:
    return reason.code in _DEPENDENCES


def _without_remedies(reasons: Iterable[Reason]) -> list[Reason]:
    return [replace(reason, remedy="", suffices=None) for reason in reasons]


def _distinct(unit: Unit, obstacles: Sequence[Obstacle]) -> list[Obstacle]:
    """One kind for each call of the library, and for the memory behind each variable."""

    def rivalries(obstacle: Obstacle) -> Iterator[tuple[Position | str, int]]:
        code = told_code(obstacle)
        if code in _IN_LIBRARY and obstacle.trails:
            is_harmless = code == "unknown-call" and not is_unseen(obstacle)
            rank = len(_IN_LIBRARY) if is_harmless else _IN_LIBRARY.index(code)
            yield users_part(unit, obstacle.trails[0])[0].position, rank
        if obstacle.code in _ON_MEMORY and obstacle.subject not in ("", "this"):
            yield obstacle.subject, _ON_MEMORY.index(obstacle.code)

    best: dict[Position | str, int] = {}
    for key, rank in (each for obstacle in obstacles for each in rivalries(obstacle)):
        best[key] = min(rank, best.get(key, rank))
    return [it for it in obstacles if all(best[key] == rank for key, rank in rivalries(it))]


def _merged(reasons: Iterable[Reason]) -> list[Reason]:
    """Those with one message become one, with a note for each of the first few lines."""
    merged: dict[str, Reason] = {}
    for reason in reasons:
        known = merged.setdefault(reason.message, reason)
        lines = {(note.file, note.line) for note in known.notes}
        if len(reason.notes) == 1 and len(known.notes) < _MOST_NOTES:
            new = (note for note in reason.notes if (note.file, note.line) not in lines)
            notes = sorted((*known.notes, *new), key=lambda note: (note.file, note.line))
            merged[reason.message] = replace(known, notes=tuple(notes))
    return list(merged.values())


def _rank(reason: Reason, form: Sequence[Reason], second: Reason | None) -> tuple[int, int]:
    if is_dependence(reason):
        return 0, _DEPENDENCES.index(reason.code)
    stops_both = second is not None and second.code == reason.code
    if second and stops_both and reason.code in UNSEEN:  # after which a link may order the sums
        return 1, second.subject != reason.subject
    if reason.code == "ordered-reduction":
        return 2, 0
    if reason in form or stops_both:
        return 3, reason not in form
    return 4, reason.code in (*_EFFECTS, "not-counted")


def _with_remedies(
    unit: Unit, loop: Loop, reasons: Sequence[Reason], second: Reason | None, found: Diagnosis
) -> list[Reason]:
    if enough := _sufficient_remedy(unit, found):
        chief = replace(reasons[0], remedy=enough, suffices=True)
        return [chief, *_without_remedies(reasons[1:])]
    remedies = [_usual_remedy(loop, reason, reasons[0], second, found) for reason in reasons]
    listed = _without_remedies(reasons)
    for remedy in filter(None, dict.fromkeys(remedies)):  # each is told once
        at = remedies.index(remedy)
        suffices = found.flag_suffices if reasons[at].code == "ordered-reduction" else None
        listed[at] = replace(reasons[at], remedy=remedy, suffices=suffices)
    return listed


def _sufficient_remedy(unit: Unit, found: Diagnosis) -> str:
    if found.to_restrict:
        *others, last = (f"'{name}'" for name in found.to_restrict)
        names = f"{', '.join(others)} and {last}" if others else last
        return f"declare {names} {'__' * unit.cxx}restrict, if no other pointer reaches their data"
    if found.flag_suffices:
        return REASONS["ordered-reduction"].remedy
    return _PRAGMA if found.pragma_suffices else ""


def _usual_remedy(
    loop: Loop, reason: Reason, chief: Reason, second: Reason | None, found: Diagnosis
) -> str:
    ordered = second.code if second else None
    if (
        reason.code in _EFFECTS
        and reason != chief
        and (is_dependence(chief) or chief.code == ordered)
    ):
        return ""  # once the chief is gone, an ordered plan may take it
    if reason.code == "early-exit" and any(it.code != reason.code for it in found.obstacles):
        return ""  # it is no plain search
    if reason.code == "stateful-call" and ordered == "mostly-ordered":
        return ""  # the calls are the work
    if reason.code == "stateful-call" and second and "stringstream" in second.subject:
        return "format the text with snprintf or std::to_string"
    if reason.code in ("costly-guard", "unknown-subscript") and found.may_collide:
        return "if iterations can meet, let each chunk of them update its own copy, and merge those"
    if reason.code == "possible-alias":
        return ""  # neither restrict nor the pragma would do
    if reason.code == "not-counted" and loop.site.form == "range-for":
        return "keep the elements in a vector or an array"
    return reason.remedy
