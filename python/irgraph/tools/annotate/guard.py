"""The tests of a pragma's `if` clause: that threads are safe, and that they are worth it."""

from collections.abc import Collection, Sequence
from functools import partial

from irgraph.facts.guards import Variable
from irgraph.legality.naming import capture
from irgraph.tools.annotate import Refusal
from irgraph.tools.annotate.code import may_alias
from irgraph.tools.annotate.conditions import Conditions
from irgraph.tools.annotate.facts import Facts
from irgraph.tools.annotate.places import address_of, ends_of, integer, pointer
from irgraph.tools.annotate.source import Counted, literal
from irgraph.tools.annotate.subject import Subject
from irgraph.tools.annotate.terms import Atom, Polynomial
from irgraph.tools.annotate.tokens import decoded, is_name
from irgraph.tools.annotate.work import require_inner_trips, require_work


def guard_tests(
    subjects: Sequence[Subject], *, forced: bool, apart: Collection[str] = ()
) -> list[str]:
    """For all instances of a loop at once. If `forced`, there is no test of the work.

    Later tests keep the arrays in `apart` from each other.
    """
    facts, is_fragile = Facts(), False
    for subject in subjects:
        threading = subject.threading
        conditions = Conditions(
            facts,
            partial(_held, subject),
            partial(_address, subject),
            partial(_are_apart, subject, apart),
        )
        conditions.run(threading.setup)
        facts.require(conditions.value(threading.trips) - 2)
        if threading.guard:
            require_inner_trips(conditions, threading.work)
        if not forced:
            require_work(conditions, threading.work, threading.trips)
        conditions.run(threading.guard)
        is_fragile |= conditions.is_fragile
    # One instance's tests are evaluated in the others too.
    integers = {_integers(subject) for subject in subjects}
    differ = len({subject.threading for subject in subjects}) > 1
    if facts.tests() and (len(integers) > 1 or (differ and is_fragile)):
        raise Refusal("its instantiations need different guards")
    return facts.tests()


def _integers(subject: Subject) -> frozenset[tuple[str, str, int]]:
    types = {name: each.type for name, each in subject.source.variables.items()}
    if isinstance(header := subject.header, Counted):
        types |= {"the start": header.start_type, "the bound": header.bound_type}
    return frozenset((name, it.kind, it.size) for name, it in types.items() if it.is_integer)


def _held(subject: Subject, variable: Variable) -> Polynomial | None:
    """The clause is evaluated before the loop's initialiser, and sees none of its variables."""
    header, facts = subject.header, capture(subject.site, variable)
    name = decoded(facts.name) if facts else ""
    if subject.unit.cxx and variable.name == "this":
        return pointer("this", subject.declared(variable).type.target)
    if name.startswith("__pcc_hidden_") and not isinstance(header, Counted):
        if name == "__pcc_hidden_range":
            return address_of(header.range, header.range_type)
        return ends_of(header.range, header.range_type)[name == "__pcc_hidden_end"]
    if isinstance(header, Counted) and name == header.counter:
        return _start(header)
    return _place(subject, variable) if variable.is_reference else None


def _start(header: Counted) -> Polynomial:
    kind = header.start_type
    text = header.start_text if is_name(header.start_text) else f"({header.start_text})"
    if header.container:
        return ends_of(header.container.range, header.container.range_type)[0]
    if kind.kind == "pointer":
        return pointer(text, kind.target)
    number = literal(header.start)
    return Polynomial.of(integer(text, kind) if number is None else number)


def _address(subject: Subject, variable: Variable) -> Polynomial:
    facts = capture(subject.site, variable)
    if _held(subject, variable) is not None:
        raise Refusal("its guard needs the address of its counter")
    if facts and facts.register and variable in subject.exposed:
        raise Refusal(f"its guard needs the address of `{subject.name(variable)}`")
    return _place(subject, variable)


def _place(subject: Subject, variable: Variable) -> Polynomial:
    return address_of(subject.name(variable), subject.declared(variable).type)


def _are_apart(subject: Subject, apart: Collection[str], bases: Sequence[Atom]) -> bool:
    """They are if one is an object that none of the loop's stores has the type for."""
    objects = [it.target for it in bases if it.names and it.target and it.target.kind != "array"]
    return all(each.text in apart for each in bases) or not all(
        may_alias(each.scalars(), subject.stored) for each in objects
    )
