"""The text around a generated loop, and the random choices that fill it."""

from dataclasses import dataclass, field
from random import Random
from typing import TypeVar

Option = TypeVar("Option")


@dataclass(slots=True, kw_only=True)
class Draft:
    """`outside` is at file scope; `before` and `after` surround the loop in its function.

    `$` in the text stands for the case's number.
    """

    random: Random = field(kw_only=False)
    cxx: bool = field(kw_only=False)
    outside: list[str] = field(default_factory=list)
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    names: int = 0

    def pick(self, *options: Option) -> Option:
        return self.random.choice(options)

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def fresh(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def variable(self, type_name: str, stem: str, initial: str) -> str:
        """A scalar that outlives the loop: a local, a global, a field or an array's cell."""
        name = self.fresh(stem)
        match self.pick(*["local"] * 6, "global", "field", "cell", "pointee"):
            case "local":
                self.before.append(f"{type_name} {name} = {initial};")
            case "global":
                name += "$"
                self.outside.append(f"{self.pick('static ', '')}{type_name} {name};")
                self.before.append(f"{name} = {initial};")
            case "field":
                fields = f"int other; {type_name} value;"
                self.before.append(
                    f"struct {{ {fields} }} {name} = {{0, ({type_name})({initial})}};"
                )
                name += ".value"
            case "cell":
                self.before.append(f"{type_name} {name}[2] = {{0, ({type_name})({initial})}};")
                name += "[1]"
            case _:
                self.before.append(f"{type_name} {name} = {initial}, *to_{name} = &{name};")
                name = f"(*to_{name})"
        return name
