"""One instance of a legal loop, with all that has been found out about it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from irgraph.facts.expressions import computed, operands_of, parts
from irgraph.facts.guards import Address, Load, Variable
from irgraph.facts.sites import Site, Unit, plain_symbol
from irgraph.facts.verdicts import Threading, Verdict
from irgraph.legality.naming import capture
from irgraph.tools.annotate import Refusal
from irgraph.tools.annotate.code import ANY_TYPE, Code, Program
from irgraph.tools.annotate.source import Counted, Declared, Ranged, SourceLoop
from irgraph.tools.annotate.tokens import decoded, encoded


@dataclass(frozen=True)
class Subject:
    unit: Unit
    site: Site
    verdict: Verdict
    source: SourceLoop
    program: Program
    strict_aliasing: bool

    @property
    def header(self) -> Counted | Ranged:
        return self.source.header

    @property
    def threading(self) -> Threading:
        assert self.verdict.threading
        return self.verdict.threading

    @property
    def always_runs(self) -> bool:
        return bool(self.verdict.shape.trips)

    @cached_property
    def body(self) -> Code:
        return self.program.body(self.verdict)

    @cached_property
    def callees(self) -> Mapping[str, Code]:
        return self.program.reached(self.body.calls)

    @cached_property
    def stored(self) -> set[str]:
        """The types that the body stores, in its callees too."""
        found = self.body.stored.union(*(each.stored for each in self.callees.values()))
        return found if self.strict_aliasing else found | {ANY_TYPE}

    @cached_property
    def exposed(self) -> set[Variable]:
        """The variables that only the guard keeps apart from the loop's pointers."""
        roots = computed((*self.threading.setup, *self.threading.guard))
        inner = (part for root in roots for part in parts(root) if not isinstance(part, Load))
        used = [*roots, *(operand for part in inner for operand in operands_of(part))]
        return {each.variable for each in used if isinstance(each, Address)}

    def name(self, variable: Variable) -> str:
        return self._lookup(variable)[0]

    def declared(self, variable: Variable) -> Declared:
        return self._lookup(variable)[1]

    def liveness(self, variable: Variable) -> tuple[bool, bool]:
        """Whether an iteration may read an older value, and whether the last one may be read."""
        is_plain = not self.declared(variable).escapes
        known = self.body.liveness if is_plain else {}
        return known.get(encoded(self.name(variable)), (True, True))

    def _lookup(self, variable: Variable) -> tuple[str, Declared]:
        facts, symbol = capture(self.site, variable), variable.name * variable.is_global
        name = decoded(facts.name if facts else self.unit.spelling(symbol) or variable.name)
        named = {} if symbol and not facts else self.source.variables
        found = named.get(name) or self.source.others.get(name)
        if (
            not found
            or variable.hidden
            or plain_symbol(found.symbol) != plain_symbol(decoded(symbol))
        ):
            raise Refusal(f"its pragma would need `{name}`, which has no name here")
        return name, found
