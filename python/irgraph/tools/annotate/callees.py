"""The functions that a loop may reach, judged from unoptimised IR text."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from irgraph._native import Module
from irgraph.tools.annotate.code import Code
from irgraph.tools.annotate.refusal import Refusal

NAME = r'(?:"[^"]+"|[\w.$-]+)'
_CALL = re.compile(rf"\b(?:call|invoke) .*?([@%]{NAME})\(")
_ADDRESS = re.compile(rf"\bptr (?:[a-z]\w* )*@({NAME})")
_ALIAS = re.compile(rf"^@({NAME}) = (.*)\balias .*, ptr @({NAME})", re.MULTILINE)
_DEFINITION = re.compile(rf"^define ([^@]*)@({NAME})\(", re.MULTILINE)
# The linker keeps this file's definition, or one that C++ requires to be the same.
_SETTLED = {"dso_local", "internal", "private", "hidden", "protected", "linkonce_odr", "weak_odr"}


@dataclass(frozen=True, slots=True)
class Callee:
    owner: Code
    body: Sequence[str]  # none for a declaration or an alias
    calls: set[str]


def reached(code: Code, lines: Sequence[str], inlinable: Callable[[], Code]) -> dict[str, Callee]:
    """`inlinable` also has the functions that clang defines only when it optimises."""
    found: dict[str, Callee] = {}
    pending = list(_callees(code, lines))
    while pending:
        if (name := pending.pop()) in found:
            continue
        if target := _aliases(code).get(name):
            found[name] = Callee(code, (), {target})
        else:
            owner = code if name in code.functions else inlinable()
            body = owner.functions.get(name, ())
            found[name] = Callee(owner, body, _callees(owner, body))
        pending += found[name].calls
    return found


def check_bindings(callees: Mapping[str, Callee]) -> None:
    """The proof is of this file's bodies, and a pragma cannot test that they are what runs."""
    for name, callee in sorted(callees.items()):
        if (words := _linkages(callee.owner).get(name)) is None:
            continue
        if "available_externally" in words:
            if not name.startswith("_Z"):
                raise Refusal(f"the inline function `{name}` has another body in another file")
        elif words.isdisjoint(_SETTLED):
            shown = Module.demangled(name)
            raise Refusal(f"`{shown}` is exported, so another library may replace it")


def _callees(code: Code, lines: Sequence[str]) -> set[str]:
    """A call through a pointer may reach any function whose address is taken."""
    targets = {found[1] for found in map(_CALL.search, lines) if found}
    names = {each[1:].strip('"') for each in targets if each[0] == "@"}
    if any(each[0] == "%" for each in targets):
        names |= {each.strip('"') for each in _ADDRESS.findall(code.ir)} & code.functions.keys()
    return {name for name in names if not name.startswith("llvm.")}


@lru_cache(2)
def _aliases(code: Code) -> dict[str, str]:
    return {name.strip('"'): target.strip('"') for name, _, target in _ALIAS.findall(code.ir)}


@lru_cache(2)
def _linkages(code: Code) -> dict[str, set[str]]:
    """The words before the name of each function that is defined, and of each alias."""
    pairs = [(name, words) for name, words, _ in _ALIAS.findall(code.ir)]
    pairs += [(name, words) for words, name in _DEFINITION.findall(code.ir)]
    return {name.strip('"'): set(words.split()) for name, words in pairs}
