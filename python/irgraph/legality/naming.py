"""Finds the source names of the variables that a verdict speaks of, or says that there are none."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from irgraph.facts.guards import Constant, Operation, Temporary, Variable
from irgraph.facts.sites import CapturedVariable, Instance, Site, Unit, plain_symbol
from irgraph.facts.verdicts import (
    Extremum,
    Induction,
    LastWritten,
    Obstacle,
    Private,
    Reduction,
    Scalar,
    Slot,
    Threading,
    Verdict,
)
from irgraph.support.immutable import immutable

# A variable with a slot is copied whole for each block, on the stack.
MAX_SHADOW_BYTES = 16_384
# Each variant is one more copy of the loop's body in every instantiation.
MAX_VARIANTS = 16
# Each is an argument of the region, which every thread copies at every entry.
MAX_OUTSIDERS = 250

_LEAVES = frozenset({Constant, Temporary, int, bool, str})
_SIZES = {
    "signed": (1, 2, 4, 8, 16),
    "unsigned": (1, 2, 4, 8, 16),
    "pointer": (8,),
    "float": (4, 8),
    "bytes": (),
}


@immutable
class Variant:
    """One way to thread a site, and the functions that it is right for.

    `signatures` is None if the loop's text is compiled only once.
    """

    threading: Threading
    signatures: tuple[bytes, ...] | None


def variants(site: Site, verdicts: Sequence[Verdict]) -> tuple[Variant, ...]:
    signatures: dict[str, dict[bytes, None]] = {}
    for instance in site.instances:
        for symbol in instance.symbols:
            signatures.setdefault(symbol, {})[instance.signature] = None
    groups: dict[Threading, dict[bytes, None]] = {}
    for verdict in verdicts:
        if verdict.threading:
            group = groups.setdefault(verdict.threading, {})
            group |= signatures[plain_symbol(verdict.function)]
    once = len(site.instances) == 1 and not site.is_template
    return tuple(Variant(key, None if once else tuple(group)) for key, group in groups.items())


def capture(site: Site, variable: Variable) -> CapturedVariable | None:
    """What holds of a variable in all instances, if the loop names it."""
    found = [each for instance in site.instances for each in _named(instance, variable)]
    if len(found) == len(site.instances) == 1:
        return found[0]
    if not found or len({each.name for each in found}) > 1 or _may_be_undeclared(site, variable):
        return None
    sizes = [each.size for each in found if each.size is not None]
    return replace(
        found[0],
        size=max(sizes) if len(sizes) == len(found) else None,
        scalar=all(each.scalar for each in found),
        register=any(each.register for each in found),
        by_value=all(each.by_value for each in found),
        shadowable=all(each.shadowable for each in found),
        movable=all(each.movable for each in found),
    )


def _named(instance: Instance, variable: Variable) -> list[CapturedVariable]:
    symbol, is_global = plain_symbol(variable.name), variable.is_global
    return [it for it in instance.captured if it.symbol == symbol and it.is_global == is_global]


def _may_be_undeclared(site: Site, variable: Variable) -> bool:
    """Whether only some inclusions of a header name it. Each compiles the code of all variants."""
    names_it = {bool(_named(instance, variable)) for instance in site.instances}
    return not site.is_template and len(names_it) > 1


def slots_of(scalar: Scalar) -> tuple[Slot, ...]:
    match scalar:
        case LastWritten():
            return scalar.slots
        case Extremum():
            return (scalar.slot, *scalar.companions)
        case _:
            return (scalar.slot,)


def variables_in(node: object) -> Iterator[Variable]:
    """Every variable in a verdict or a part of one."""
    pending = [node]
    while pending:
        # Most parts are of these first kinds, and the general way is several times slower.
        if type(part := pending.pop()) is Operation:
            pending += part.operands[::-1]
        elif type(part) in _LEAVES:
            continue
        elif isinstance(part, Variable):
            yield part
        elif isinstance(part, tuple):
            pending += part[::-1]
        else:
            names = getattr(part, "__dataclass_fields__", ())  # `fields()` is several times slower
            pending += [getattr(part, name) for name in reversed(names)]


def redirected_variables(threading: Threading) -> set[Variable]:
    """The globals that passes/Lowering finds and replaces, so that they need no name."""
    return {buffer.variable for buffer in threading.buffers if buffer.redirected}


def naming_obstacle(unit: Unit, site: Site, verdicts: Sequence[Verdict]) -> Obstacle | None:
    """Why source code at the loop could not do what its verdicts ask, if it could not."""
    found = variants(site, verdicts)
    signatures = [signature for variant in found for signature in variant.signatures or [b""]]
    if len(found) > MAX_VARIANTS or len(signatures) > len(set(signatures)):
        return Obstacle("differing-instances")
    # One list of captures is written for all instances.
    if len({instance.captures for instance in site.instances}) > 1:
        return Obstacle("differing-instances")
    if any(len(instance.captured) > MAX_OUTSIDERS for instance in site.instances):
        return Obstacle("analysis-limit")
    for variant in found:
        reached = redirected_variables(variant.threading)
        for variable in variables_in(variant.threading):
            if variable not in reached and not _can_read(unit, site, variable):
                return Obstacle("unnamed-value", variable.name)
        for variable in _irreplaceable(site, variant.threading):
            return Obstacle("no-private-copy", variable.name)
    return None


def _can_read(unit: Unit, site: Site, variable: Variable) -> bool:
    if capture(site, variable):
        return True
    if variable.is_global:
        return variable.name in unit.linkable
    if _may_be_undeclared(site, variable):
        return False
    return variable.name.isidentifier() and not variable.name.startswith("__")


def _irreplaceable(site: Site, threading: Threading) -> Iterator[Variable]:
    """The variables of which a block needs its own, and cannot have it."""
    copied = [slot.variable for scalar in threading.scalars for slot in slots_of(scalar)]
    yield from (variable for variable in copied if variable.is_reference)
    named = [each for each in threading.buffers if not each.redirected]
    copied += [each.variable for each in named if each.pointer_offset is not None]
    for variable in copied:
        facts = capture(site, variable)
        fits = facts and facts.size is not None and facts.size <= MAX_SHADOW_BYTES
        if not (facts and fits and facts.shadowable and (facts.scalar or facts.movable)):
            yield variable

    moved = [each.variable for each in named if each.pointer_offset is None]
    for variable in moved:
        facts = capture(site, variable)
        alone = moved.count(variable) == 1 and variable not in copied
        if not (facts and alone and facts.shadowable and facts.movable and not facts.register):
            yield variable

    for buffer in threading.buffers:
        if buffer.reduction and buffer.reduction.size not in _SIZES[buffer.reduction.kind]:
            yield buffer.variable
    for scalar in threading.scalars:
        if not isinstance(scalar, Private):
            slot = slots_of(scalar)[0]
            stepped_float = isinstance(scalar, Induction) and slot.kind == "float"
            pointer_sum = isinstance(scalar, Reduction) and slot.kind == "pointer"
            if slot.size not in _SIZES[slot.kind] or stepped_float or pointer_sum:
                yield slot.variable
