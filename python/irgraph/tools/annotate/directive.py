"""A directive as data, and its text in the user's file."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from irgraph.tools.annotate import Refusal
from irgraph.tools.annotate.sharing import Clause

_WIDTH = 100
_LONGEST_GUARD = 900
_LINE_END = re.compile(r"\r\n|\n|\r")


@dataclass(frozen=True, slots=True)
class Directive:
    """It goes in front of the byte at `offset`. `tests` make up its `if` clause."""

    offset: int
    words: tuple[str, ...]
    tests: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if sum(map(len, self.tests)) > _LONGEST_GUARD:
            raise Refusal("its guard would be too long to read; `restrict` may shorten it")

    def insertion(self, text: str, *, keep_lines: bool) -> tuple[int, str]:
        """On lines of its own, unless that would split a line or has to `keep_lines`."""
        start = max(text.rfind(end, 0, self.offset) for end in "\r\n") + 1
        indent = text[start : self.offset].removeprefix("\xef\xbb\xbf")
        is_continued = text[max(start - 3, 0) : start].rstrip("\r\n").endswith("\\")
        if keep_lines or is_continued or indent.strip(" \t"):
            quoted = re.sub(r'["\\]', r"\\\g<0>", " ".join([*self.words, *self._clause()]))
            return self.offset, f'_Pragma("{quoted}") '
        found = _LINE_END.search(text, self.offset) or _LINE_END.search(text)
        newline = found[0] if found else "\n"
        return self.offset, f"{newline}{indent}".join([*self.lines(indent), ""])

    def lines(self, indent: str) -> list[str]:
        """The `#pragma`, narrow enough to stand after `indent`."""
        room, guard = _WIDTH - len(indent.expandtabs(4)) - len(" \\"), self._clause()
        lines = _filled([f"#pragma {self.words[0]}", *self.words[1:]], "    ", room)
        if len(whole := " ".join([lines[-1], *guard])) <= room:
            lines[-1] = whole
        elif guard:
            lines += _filled([f"    {guard[0]}", *guard[1:]], " " * 8, room)
        *continued, last = (part for line in lines for part in _broken(line, room))
        return [*(f"{line} \\" for line in continued), last]

    def _clause(self) -> list[str]:
        if not self.tests:
            return []
        tests = [*(f"{test} &&" for test in self.tests[:-1]), f"{self.tests[-1]})"]
        return [f"if ({tests[0]}", *tests[1:]]


def joined(clauses: Iterable[Clause]) -> list[str]:
    """With one clause for all variables of the same form."""
    names: dict[str, dict[str, None]] = {}
    for form, name in clauses:
        names.setdefault(form, {})[name] = None
    return [form.format(", ".join(own)) for form, own in names.items()]


def _filled(pieces: Sequence[str], indent: str, room: int) -> list[str]:
    lines = [pieces[0]]
    for piece in pieces[1:]:
        if len(lines[-1]) + 1 + len(piece) <= room:
            lines[-1] += f" {piece}"
        else:
            lines.append(indent + piece)
    return lines


def _broken(line: str, room: int) -> list[str]:
    cut = line.rfind(" || ", 0, room)
    if len(line) <= room or cut < 0 or '"' in line:
        return [line]
    return [line[: cut + 3], *_broken(f"{' ' * 8}{line[cut + 3 :]}", room)]
