"""The ways in which C programs hold an array, and how each is declared, filled and indexed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Style = Literal["global", "local", "parameter", "flat", "rows", "member", "records"]


@dataclass(frozen=True, slots=True)
class Counter:
    """A loop's counter. It is never under `low`, and arrays that it indexes need `extent` cells."""

    name: str
    low: int
    extent: int

    def __str__(self) -> str:
        return self.name


Subscript = Counter | str | int


@dataclass(frozen=True, slots=True)
class Array:
    """`leading` are the counters of outer loops that have a slice each; indexing supplies them."""

    name: str
    element: str
    extents: tuple[int, ...]
    style: Style
    leading: tuple[Counter, ...] = ()

    def __getitem__(self, subscripts: Subscript | Sequence[Subscript]) -> str:
        given = [subscripts] if isinstance(subscripts, Counter | str | int) else subscripts
        first, *others = every = [str(subscript) for subscript in (*self.leading, *given)]
        if self.style == "flat":
            for subscript, extent in zip(others, self.extents[1:], strict=True):
                first = f"({first}) * {'pitch' if extent == self.extents[0] else extent}"
                first += f" + {subscript}"
            return f"{self.name}[{first}]".replace("pitch", f"{self.name}_pitch")
        member = "->cells" if self.style == "member" else ""
        field = ".y" if self.style == "records" else ""
        return self.name + member + _brackets(every) + field

    def definition(self) -> str:
        """What stands at file scope."""
        shape = _brackets(self.extents)
        return {
            "global": f"static {self.element} {self.name}{shape};",
            "flat": f"static int {self.name}_pitch = {self.extents[0]};",
            "member": f"struct {self.name} {{ {self.element} cells{shape}; }};",
            "records": f"static struct {{ {self.element} x, y; }} {self.name}{shape};",
        }.get(self.style, "")

    def parameter(self) -> str | None:
        return {
            "parameter": f"{self.element} {self.name}{_brackets(self.extents)}",
            "flat": f"{self.element} *{self.name}",
            "rows": f"{self.element} **{self.name}",
            "member": f"struct {self.name} *{self.name}",
        }.get(self.style)

    def local(self) -> str:
        return f"{self.element} {self.name}{_brackets(self.extents)};"

    def filling(self) -> str:
        """An expression that gives the cells their first values, and their address."""
        cells = f"malloc({self.size})" if self.parameter() else self.name
        return f"fill_{self.element}({cells}, {self._cells})"

    def argument(self, cells: str) -> str:
        if self.style == "rows":
            return f"rows({cells}, {self.extents[0]}, {self.extents[1]} * sizeof({self.element}))"
        return cells

    @property
    def size(self) -> str:
        return f"{self._cells} * sizeof({self.element})"

    @property
    def _cells(self) -> int:
        return math.prod(self.extents) * (2 if self.style == "records" else 1)


def _brackets(subscripts: Sequence[object]) -> str:
    return "".join(f"[{subscript}]" for subscript in subscripts)
