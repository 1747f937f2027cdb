"""C expressions for where the variables of a verdict are, and for the values in them."""

import os
from dataclasses import dataclass, field

from irgraph.emit.c.text import string_literal
from irgraph.facts.guards import Variable
from irgraph.facts.sites import Site
from irgraph.facts.verdicts import Kind
from irgraph.legality.naming import Variant, capture, redirected_variables, variables_in

_PREFIXES = {"signed": "i", "unsigned": "u", "pointer": "u", "float": "f"}


def c_type(kind: Kind, size: int) -> str:
    return f"__pcc_{_PREFIXES[kind]}{8 * size}"


def address_of(lvalue: str, cxx: bool) -> str:
    """As a pointer to bytes. A C++ class may overload `&`."""
    return f"(__pcc_byte *){'__builtin_addressof' if cxx else '&'}({lvalue})"


def copy_bytes(target: str, source: str, size: int | str) -> str:
    return f"__builtin_memcpy({target}, {source}, {size});"


def load(type_name: str, address: str) -> str:
    """An lvalue for memory of any type and alignment."""
    return f"(*({type_name}_anywhere *)({address}))"


def store(type_name: str, address: str, value: object) -> str:
    return f"{load(type_name, address)} = ({type_name})({value});"


@dataclass(slots=True)
class Symbols:
    """Globals that a guard needs and that may have no name at the loop, such as a callee's."""

    aliases: dict[str, str] = field(default_factory=dict)

    def alias(self, symbol: str) -> str:
        return self.aliases.setdefault(symbol, f"__pcc_global_{len(self.aliases)}")


class Storage:
    """The variables as code just after the loop's initialiser sees them.

    What has no address gets a stand-in: a `register` variable, a reference, `this`.
    """

    def __init__(self, site: Site, variant: Variant, symbols: Symbols, cxx: bool) -> None:
        self.site = site
        self.cxx = cxx
        self._symbols = symbols
        self._variables = list(dict.fromkeys(variables_in(variant.threading)))
        self._redirected = redirected_variables(variant.threading)

    def name(self, variable: Variable) -> str:
        facts = capture(self.site, variable)
        return facts.name if facts else variable.name

    def address(self, variable: Variable) -> str:
        """Of the variable itself, which for a reference is a pointer."""
        if variable in self._redirected:
            return f"__pcc_address_of({string_literal(os.fsencode(variable.name))})"
        if variable.is_global and not capture(self.site, variable):
            return self._symbols.alias(variable.name)
        if self._stand_in_value(variable):
            return f"(__pcc_byte *)&{self._stand_in(variable)}"
        return address_of(self.name(variable), self.cxx)

    def referent(self, variable: Variable) -> str:
        """Of what the variable's name denotes."""
        if variable.is_reference:
            return load("__pcc_pointer", self.address(variable))
        return self.address(variable)

    def declarations(self) -> list[str]:
        lines = []
        for variable in self._variables:
            if value := self._stand_in_value(variable):
                lines.append(f"__typeof__({value}) {self._stand_in(variable)} = {value};")
        return lines

    def write_back(self, variable: Variable) -> str:
        """Make a change through `address` reach the variable."""
        facts = capture(self.site, variable)
        return f"{facts.name} = {self._stand_in(variable)};" if facts and facts.register else ""

    def _stand_in(self, variable: Variable) -> str:
        return f"__pcc_stand_in_{self._variables.index(variable)}"

    def _stand_in_value(self, variable: Variable) -> str | None:
        facts = capture(self.site, variable)
        if variable.is_global and not facts:
            return None
        if self.cxx and variable.name == "this":
            return "(__pcc_byte *)this"
        if variable.is_reference:
            return address_of(self.name(variable), self.cxx)
        return facts.name if facts and facts.register else None
