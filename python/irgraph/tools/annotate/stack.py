"""How much stack a loop needs on a worker, judged from unoptimised IR text.

A pragma cannot choose its workers' stacks, which may be far smaller than the caller's: libgomp's
have 2 MB under `ulimit -s unlimited`, and `OMP_STACKSIZE` may ask for less.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter

from irgraph._native import Module
from irgraph.tools.annotate.callees import NAME, Callee
from irgraph.tools.annotate.code import Code
from irgraph.tools.annotate.probe import Answer
from irgraph.tools.annotate.refusal import Refusal

_MOST_BYTES = 256 << 10
_CALL_BYTES = 128  # for the return address, saved registers and spills
_ALLOCA = re.compile(rf"  (%{NAME}) = alloca (.*)")
_COUNTED = re.compile(r", i\d+ [%\d][\w.]*, align")
_RECORD = re.compile(rf"^(%{NAME}) = type (.*)", re.MULTILINE)
_THREAD_LOCAL = re.compile(r"^@.* thread_local\S* .*?\b(?:global|constant) (.*)", re.MULTILINE)
_TYPE_WORD = re.compile(rf"%{NAME}|<{{|}}>|\w+|[][<>{{}}]")
_SCALAR_BYTES = {"half": 2, "bfloat": 2, "float": 4, "double": 8, "ptr": 8}


def check_stack(answer: Answer, copied_bytes: int, callees: Mapping[str, Callee]) -> None:
    code, lines = answer.code, answer.body_lines
    # glibc takes a thread's own variables out of its stack.
    total = copied_bytes + sum(_size(code, it) for it in _THREAD_LOCAL.findall(code.ir))
    total += _frame(code, [*_own_variables(answer), *lines])
    # All frames count at once, since inlining may join them.
    total += sum(_frame(each.owner, each.body) + _CALL_BYTES for each in callees.values())
    try:
        TopologicalSorter({name: each.calls for name, each in callees.items()}).prepare()
    except CycleError as error:
        name = Module.demangled(error.args[1][0])
        raise Refusal(f"`{name}` is recursive, and could overflow a thread's stack") from None
    if total > _MOST_BYTES:
        raise Refusal(f"it needs {total >> 10} KB on each thread's stack, which may be too much")


def _own_variables(answer: Answer) -> Iterator[str]:
    """The `alloca`s of the variables and temporaries that the loop's body declares."""
    used = set(re.findall(rf"%{NAME}", "\n".join(answer.body_lines)))
    used -= set(answer.storage.values())
    for line in answer.lines(0, answer.before):
        if (found := _ALLOCA.match(line)) and found[1] in used:
            yield line


def _frame(code: Code, lines: Sequence[str]) -> int:
    total = 0
    for line in lines:
        if found := _ALLOCA.match(line):
            if _COUNTED.search(found[2]):
                raise Refusal("it has an array of variable length on the stack")
            total += _size(code, found[2])
        total += sum(_size(code, argument) for argument in line.split(" byval(")[1:])
    return total


def _size(code: Code, text: str) -> int:
    """Of the type that `text` starts with, in bytes. Padding may be counted where there is none."""
    words = (found[0] for found in _TYPE_WORD.finditer(text))
    return _layout(code, next(words), words)[0]


def _layout(code: Code, first: str, rest: Iterator[str]) -> tuple[int, int]:
    """The size and the alignment of the type that starts with the word `first`."""
    if first in ("[", "<"):
        count, _ = int(next(rest)), next(rest)
        size, alignment = _layout(code, next(rest), rest)
        next(rest)
        return count * size, alignment if first == "[" else count * size
    if first in ("{", "<{"):
        end, alignment = 0, 1
        while (word := next(rest)) not in ("}", "}>"):
            size, own = _layout(code, word, rest)
            end, alignment = _aligned(end, own) + size, max(alignment, own)
        return _aligned(end, alignment), alignment
    if first.startswith("%"):
        return _record_layout(code, first)
    bits = re.fullmatch(r"i(\d+)", first)
    size = _aligned(int(bits[1]), 8) // 8 if bits else _SCALAR_BYTES.get(first, 16)
    return size, min(size, 16)


def _record_layout(code: Code, name: str) -> tuple[int, int]:
    words = (found[0] for found in _TYPE_WORD.finditer(_records(code)[name]))
    return _layout(code, next(words), words)


def _aligned(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


@lru_cache(2)
def _records(code: Code) -> dict[str, str]:
    return dict(_RECORD.findall(code.ir))
