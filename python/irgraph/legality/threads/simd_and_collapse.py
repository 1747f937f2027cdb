"""Whether a legal loop may also be vectorised or collapsed. Neither test weighs speed."""

from functools import cache

from irgraph.facts.expressions import computed, is_arithmetic, loaded_variable, loads_in
from irgraph.facts.guards import Constant, Variable
from irgraph.facts.loops import Loop
from irgraph.facts.sites import Site
from irgraph.facts.verdicts import Induction, Isolated, Private, Reduction, Threading
from irgraph.legality.naming import capture, slots_of


def _is_certain(loop: Loop) -> bool:
    return loop.obstacle is None and loop.status in ("proved", "guarded")


def may_use_lanes(loop: Loop) -> bool:
    """Whether it is innermost, and its iterations share no memory even on one thread."""
    return _is_certain(loop) and all(
        verdict.threading and not verdict.threading.buffers and verdict.shape.depth == 1
        for verdict in loop.verdicts
    )


def isolated_objects(loop: Loop, threading: Threading) -> list[Isolated]:
    """Those that are isolated in every function that is threaded in this way."""
    found = [each.isolated for each in loop.verdicts if each.threading == threading]
    if not (found and _is_certain(loop)):
        return []
    return [each for each in found[0] if all(each in others for others in found[1:])]


def may_collapse(outer: Loop, inner: Loop) -> bool:
    """Whether parts of one run of the inner loop may go to different threads, as rows do.

    Each part evaluates both headers and the inner loop's tests while the other parts run.
    """
    if not (_is_certain(outer) and _is_certain(inner)) or inner.site.parent != outer.site.id:
        return False
    if any(len(loop.verdicts) != 1 or len(loop.site.instances) != 1 for loop in (outer, inner)):
        return False
    rows, columns = outer.verdicts[0].threading, inner.verdicts[0].threading
    header = outer.site.instances[0].perfect
    if header is None or not rows or not columns or rows.buffers or columns.buffers:
        return False
    changing = {
        _name(outer.site, slot.variable)
        for scalar in rows.scalars
        if not isinstance(scalar, Induction)
        for slot in slots_of(scalar)
    }
    return (
        not outer.site.is_template
        and changing.isdisjoint(header)
        and _roles_agree(rows, columns)
        and _tests_read_fixed_values(outer.site, rows, columns, set(header), changing)
    )


def inner_counter(columns: Threading) -> Induction:
    """Of a loop that may be collapsed into the one around it."""
    return next(each for each in columns.scalars if isinstance(each, Induction))


def _name(site: Site, variable: Variable) -> str:
    facts = capture(site, variable)
    return facts.name if facts else variable.name


def _roles_agree(rows: Threading, columns: Threading) -> bool:
    counters = [each for each in columns.scalars if isinstance(each, Induction)]
    if len(counters) != 1 or not isinstance(counters[0].step, Constant):
        return False
    temporaries = {each.slot for each in columns.scalars if isinstance(each, Private)}
    private = {each.slot for each in rows.scalars if isinstance(each, Private)}
    sums = [each for each in rows.scalars if not isinstance(each, Induction | Private)]
    return (
        private - {counters[0].slot} == temporaries
        and set(sums) == {e for e in columns.scalars if not isinstance(e, Induction | Private)}
        and all(isinstance(each, Reduction) and each.slot.kind != "float" for each in sums)
        and sum(isinstance(each, Induction) for each in rows.scalars) == 1
    )


def _tests_read_fixed_values(
    site: Site, rows: Threading, columns: Threading, header: set[str], changing: set[str]
) -> bool:
    """A variable that every row reads, or that the outer guard trusts, is written by no row."""
    steps = (*columns.setup, *columns.guard)
    counter = inner_counter(columns).slot.variable

    @cache
    def trusted() -> set[Variable | None]:
        return set(map(loaded_variable, loads_in(computed((*rows.setup, *rows.guard)), {})))

    def is_fixed(variable: Variable | None) -> bool:
        if variable is None or variable.is_reference or variable.name == "this":
            return False
        facts = capture(site, variable)
        name = _name(site, variable)
        unchanged = (facts and (facts.by_value or name in header)) or variable in trusted()
        return variable == counter or (unchanged and name not in changing)

    loads = loads_in([*computed(steps), columns.trips], {})
    return is_arithmetic(steps) and all(is_fixed(loaded_variable(load)) for load in loads)
