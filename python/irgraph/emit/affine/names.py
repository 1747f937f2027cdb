"""What generated code calls a nest's values. All names are reserved, so no macro is in the way."""

import re

from irgraph.legality.nests.model import Array, Nest


def c_type(kind: str) -> str:
    return f"__pcc_{kind}"


def outer_name(depth: int) -> str:
    """The counter of a serial loop around a phase."""
    return f"__o{depth}"


def tile_names(count: int) -> list[str]:
    """The first and the last value of each of that many tiles."""
    return [f"__{end}{number}" for number in range(count) for end in ("lo", "hi")]


class Names:
    """The nest's inputs travel in one structure, to which `__in` points."""

    def __init__(self, nest: Nest, prefix: str) -> None:
        self.nest = nest
        self.prefix = prefix
        self.structure = f"{prefix}_inputs"
        keys = dict.fromkeys([*nest.inputs, *(array.key for array in nest.arrays)])
        self.fields = {key: f"__v{number}" for number, key in enumerate(keys)}
        self._arrays = {array.key for array in nest.arrays}

    def is_held(self, array: Array) -> bool:
        """Whether the structure holds this scalar itself, and not its address."""
        given = self.nest.inputs.get(array.key)
        return not array.strides and (given is None or given.source.private)

    def field_type(self, key: str) -> str:
        array = next((each for each in self.nest.arrays if each.key == key), None)
        if array is None:
            return c_type(self.nest.inputs[key].source.type)
        return c_type(array.type if self.is_held(array) else "pointer")

    def base(self, number: int) -> str:
        array = self.nest.arrays[number]
        field = f"__in->{self.fields[array.key]}"
        return f"(__pcc_pointer)&{field}" if self.is_held(array) else field

    def loads(self, code: list[str]) -> list[str]:
        """The code, after declarations of the inputs, parameters and counters that it names."""
        types = {self.fields[key]: self.field_type(key) for key in self.fields}
        used = dict.fromkeys(re.findall(r"(?<!>)\b__[vpo]\d+\b", "\n".join(code)))
        return [*(f"{types.get(n, '__pcc_i64')} {n} = __in->{n};" for n in used), *code]
