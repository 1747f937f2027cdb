"""One instance of a legal loop, with all that has been found out about it."""

from dataclasses import dataclass
from functools import cached_property

from irgraph.facts.expressions import computed, operands_of, parts
from irgraph.facts.guards import Address, Load, Variable
from irgraph.facts.sites import Site, Unit, plain_symbol
from irgraph.facts.verdicts import Threading, Verdict
from irgraph.legality.naming import capture, variables_in
from irgraph.tools.annotate.code import ANY_TYPE, Effects
from irgraph.tools.annotate.debug_types import Type
from irgraph.tools.annotate.header import Counted, Header
from irgraph.tools.annotate.probe import Answer, Question, Uses
from irgraph.tools.annotate.refusal import Refusal
from irgraph.tools.annotate.tokens import decoded, is_name


@dataclass(frozen=True)
class Subject:
    unit: Unit
    site: Site
    verdict: Verdict
    header: Header
    answer: Answer
    strict_aliasing: bool

    @property
    def threading(self) -> Threading:
        assert self.verdict.threading
        return self.verdict.threading

    @property
    def always_runs(self) -> bool:
        return bool(self.verdict.shape.trips)

    @cached_property
    def effects(self) -> Effects:
        """Of the body."""
        found = self.answer.code.effects(self.answer.function, self.answer.body_lines)
        found.stored |= set() if self.strict_aliasing else {ANY_TYPE}
        return found

    @cached_property
    def exposed(self) -> set[Variable]:
        """The variables that only the guard keeps apart from the loop's pointers."""
        roots = computed((*self.threading.setup, *self.threading.guard))
        inner = (part for root in roots for part in parts(root) if not isinstance(part, Load))
        used = [*roots, *(operand for part in inner for operand in operands_of(part))]
        return {each.variable for each in used if isinstance(each, Address)}

    def name(self, variable: Variable) -> str:
        name = _spelled(self.unit, self.site, variable)
        place = self.answer.storage.get(name)
        is_other = variable.is_global and not capture(self.site, variable)
        if not place or (is_other and plain_symbol(place) != f"@{plain_symbol(variable.name)}"):
            raise Refusal(f"its pragma would need `{name}`, which has no name here")
        return name

    def type(self, variable: Variable) -> Type:
        return self.answer.types[self.name(variable)]

    def uses(self, variable: Variable) -> Uses:
        return self.answer.uses(self.answer.storage[self.name(variable)])


def question(unit: Unit, site: Site, verdicts: tuple[Verdict, ...], header: Header) -> Question:
    """What a `Subject` has to know."""
    needed = variables_in(tuple(verdict.threading for verdict in verdicts))
    names = [_spelled(unit, site, each) for each in needed if not each.hidden]
    names += [decoded(each.name) for instance in site.instances for each in instance.captured]
    usable = [name for name in dict.fromkeys(names) if is_name(name) and name[:2] != "__"]
    expressions = [header.range] if header.range else []
    if isinstance(header, Counted):
        expressions += [header.typed_start, header.typed_bound]
    if unit.cxx and "this" in usable:
        usable.remove("this")
        expressions.append("this")
    return Question(site, tuple(expressions), tuple(usable))


def _spelled(unit: Unit, site: Site, variable: Variable) -> str:
    if facts := capture(site, variable):
        return decoded(facts.name)
    return decoded(unit.spelling(variable.name) if variable.is_global else variable.name)
