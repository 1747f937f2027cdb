"""What stretches of unoptimised IR text read, write and call."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

ANY_TYPE = "i8"  # C lets bytes alias everything

_FUNCTION = re.compile(r'^define [^@]*@"?([^"(]+)"?\([^\n]*\n(.*?)^}', re.MULTILINE | re.DOTALL)
_DECLARATION = re.compile(r"^declare [^@]*@([\w.]+)\(", re.MULTILINE)
_ACCESS = re.compile(r"\b(load|store) (?:volatile )?([^\s,]+)[^\n]*?, ptr ([^\s,]+)")
_CALL = re.compile(r'\b(?:call|invoke) [^@]*@"?([^"(]+)"?\(')
_SCALAR = re.compile(r"i\d+|ptr|float|double|x86_fp80")
_COPIES = re.compile(r"\bmem(cpy|move|set|cmp)|%union\.|atomic")
_ARITHMETIC = re.compile(r"(%[\w.]+) = (?:fneg|fadd|fsub|fmul|fdiv|fpext|fptrunc|[su]itofp) (.*)")
_FUSED = re.compile(r"@llvm\.fmuladd\.\w+\(\S+ (\S+), \S+ (\S+),")


@dataclass(slots=True)
class Effects:
    """Types are LLVM's. The functions' own variables, where they are named, do not count."""

    loaded: set[str] = field(default_factory=set)  # through pointers
    stored: set[str] = field(default_factory=set)
    named: dict[str, str] = field(default_factory=dict)  # the type loaded from each variable
    callees: set[str] = field(default_factory=set)


class Code:
    def __init__(self, ir: str) -> None:
        self.ir = ir
        self.functions = {found[1]: found[2].splitlines() for found in _FUNCTION.finditer(ir)}
        self._declared = [found[1] for found in _DECLARATION.finditer(ir)]
        self._has_fma = re.search(r'\+fma4?[,"]', ir) is not None

    def effects(self, function: str, lines: Sequence[str]) -> Effects:
        """Of some of a function's lines, and of all that they call."""
        found, pending = Effects(), [(function, lines)]
        while pending:
            owner, stretch = pending.pop()
            own = {line.split()[0] for line in self.functions[owner] if " = alloca " in line}
            for line in stretch:
                if _COPIES.search(line):
                    found.loaded.add(ANY_TYPE)
                    found.stored.add(ANY_TYPE)
                if call := _CALL.search(line):
                    if call[1] in self.functions and call[1] not in found.callees:
                        pending.append((call[1], self.functions[call[1]]))
                    found.callees.add(call[1])
                elif access := _ACCESS.search(line):
                    action, kind, place = access.groups()
                    kind = kind if _SCALAR.fullmatch(kind) else ANY_TYPE
                    if action == "store":
                        found.stored |= set() if place in own else {kind}
                    elif not (place in own or place.startswith("@")):
                        found.loaded.add(kind)
                    elif owner == function or place not in own:
                        found.named[place] = kind
        return found

    def declares(self, pattern: str) -> str | None:
        """The name of a function that matches, and that the file uses without defining it."""
        return next(filter(re.compile(pattern).fullmatch, self._declared), None)

    def fuses_fixed_product(self, function: str, lines: Sequence[str], fixed: set[str]) -> bool:
        """Whether the lines add a product of the `fixed` variables, which may be constants."""
        if not self._has_fma:
            fixed = fixed - set(_computed(self.functions[function]))
        known: set[str] = set()

        def are_known(operands: str) -> bool:
            values = set(re.findall(r"%[\w.]+", operands))
            return bool(values) and values <= known

        for line in lines:
            access, arithmetic = _ACCESS.search(line), _ARITHMETIC.search(line)
            if access and access[1] == "load" and access[3] in fixed:
                known.add(line.split()[0])
            elif arithmetic and are_known(arithmetic[2]):
                known.add(arithmetic[1])
            elif (fused := _FUSED.search(line)) and are_known(" ".join(fused.groups())):
                return True
        return False


def may_alias(some: set[str], others: set[str]) -> bool:
    return bool(some and others) and (ANY_TYPE in some | others or not some.isdisjoint(others))


def _computed(lines: Sequence[str]) -> Iterator[str]:
    """The variables that are given something other than a literal."""
    for line in lines:
        if store := re.match(r"\s*store \S+ %[\w.]+, ptr ([^\s,]+)", line):
            yield store[1]
