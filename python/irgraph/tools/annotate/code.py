"""What a loop's body and its callees touch, and how much stack they need.

Function summaries say what is called, and cpp/bindings/Annotate.cpp describes each piece of code.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from graphlib import CycleError, TopologicalSorter
from typing import Any

from irgraph._native import Module
from irgraph.facts.sites import plain_symbol
from irgraph.facts.summaries import Call, SummaryIndex, Target
from irgraph.facts.verdicts import Verdict
from irgraph.tools.annotate import Refusal
from irgraph.tools.annotate.tokens import encoded

ANY_TYPE = "i8"  # C lets bytes alias everything

# A pragma cannot choose its workers' stacks, which may be far smaller than the caller's: libgomp's
# have 2 MB under `ulimit -s unlimited`, and `OMP_STACKSIZE` may ask for less.
_MOST_STACK_BYTES = 256 << 10
_CALL_BYTES = 128  # for the return address, saved registers and spills


@dataclass(frozen=True, slots=True)
class Code:
    """A loop's body or a function, without its callees."""

    # LLVM's types, for all but its own variables and the local scalars that it names.
    loaded: set[str]
    stored: set[str]
    calls: set[str | None]  # symbols, and None for a call through a pointer
    globals: Mapping[bytes, bool]  # whether each is a constant; a loop's header counts too
    frame_bytes: int
    has_fixed_frame: bool
    asserts: bool
    fuses_fixed_product: bool = False  # a loop adds a product of values that it does not change
    # By name, for the local scalars from outside a loop that only plain loads and stores use:
    # whether an iteration may read an older value, and whether one may be read after the loop.
    liveness: Mapping[bytes, tuple[bool, bool]] = field(default_factory=dict)
    is_replaceable: bool = False  # another file's body may run in place of this function's
    is_inline: bool = False


class Program:
    """The functions of one translation unit, by their symbols."""

    def __init__(self, module: Module) -> None:
        self._module, self._index = module, SummaryIndex(module.summaries())
        self._names = {name.partition("@")[0]: name for name in self._index.functions}
        self._function = cache(lambda symbol: _code(module.function_code(symbol)))
        self.declared = set(map(os.fsdecode, module.declared_functions()))

    def body(self, verdict: Verdict) -> Code:
        symbol, place = os.fsencode(verdict.function), verdict.position
        return _code(self._module.loop_code(symbol, place.line, place.column))

    def reached(self, calls: Iterable[str | None]) -> dict[str, Code]:
        """The definitions that calls may enter. One through a pointer may enter any it can."""
        targets = (Call(Target(it and self._names.get(it, it), visible=True)) for it in calls)
        found = self._index.callees(targets, sorted(self._index.addressed))
        symbols = {each.name.partition("@")[0] for each in found} & self._names.keys()
        return {symbol: self._function(symbol) for symbol in sorted(symbols)}

    def reached_from_header(self, calls: Iterable[str]) -> dict[str, Code]:
        """The Clang plugin does not know how code generation numbers lambdas."""
        wanted = {plain_symbol(os.fsdecode(encoded(symbol))) for symbol in calls}
        return self.reached(it for it in self._names if wanted and plain_symbol(it) in wanted)

    def writes_globals(self, symbol: str) -> bool:
        return any(summary.overwrites for summary in self._index.functions[self._names[symbol]])

    def check_stack(self, body: Code, callees: Mapping[str, Code], copied_bytes: int) -> None:
        if not all(each.has_fixed_frame for each in (body, *callees.values())):
            raise Refusal("it has an array of variable length on the stack")
        addressed = {name.partition("@")[0] for name in self._index.addressed}
        graph = {
            name: sorted(filter(None, it.calls | addressed if None in it.calls else it.calls))
            for name, it in callees.items()
        }
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            name = Module.demangled(error.args[1][0])
            raise Refusal(f"`{name}` is recursive, and could overflow a thread's stack") from None
        # glibc takes a thread's own variables out of its stack.
        total = copied_bytes + body.frame_bytes + self._module.thread_local_bytes()
        # All frames count at once, since inlining may join them.
        total += sum(each.frame_bytes + _CALL_BYTES for each in callees.values())
        if total > _MOST_STACK_BYTES:
            raise Refusal(
                f"it needs {total >> 10} KB on each thread's stack, which may be too much"
            )


def check_bindings(callees: Mapping[str, Code]) -> None:
    """The proof is of this file's bodies, and a pragma cannot test that they are what runs."""
    for symbol, code in callees.items():
        name = Module.demangled(symbol)
        if code.is_replaceable and code.is_inline:
            raise Refusal(f"the inline function `{name}` has another body in another file")
        if code.is_replaceable:
            raise Refusal(f"`{name}` is exported, so another library may replace it")


def may_alias(some: set[str], others: set[str]) -> bool:
    return bool(some and others) and (ANY_TYPE in some | others or not some.isdisjoint(others))


def _code(record: Mapping[str, Any] | None) -> Code:
    if record is None:
        raise Refusal("its code cannot be found by its name and place")
    return Code(**record)
