"""C and C++ types, read from the debug information in IR text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from irgraph.tools.annotate.code import ANY_TYPE

Kind = Literal["signed", "unsigned", "bool", "float", "pointer", "array", "record", "other"]

_NODE = re.compile(r"^(!\d+) = (?:distinct )?(.*)$", re.MULTILINE)
_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]*)')
_TRANSPARENT = re.compile(r"DW_TAG_(typedef|template_alias|(const|volatile|restrict)_type)")
_PARTS = ("DW_TAG_member", "DW_TAG_inheritance")
_KINDS: dict[str, Kind] = {
    "DW_ATE_signed": "signed",
    "DW_ATE_signed_char": "signed",
    "DW_ATE_unsigned": "unsigned",
    "DW_ATE_unsigned_char": "unsigned",
    "DW_ATE_boolean": "bool",
    "DW_ATE_float": "float",
    "DW_TAG_pointer_type": "pointer",
    "DW_TAG_reference_type": "pointer",
    "DW_TAG_array_type": "array",
    "DW_TAG_structure_type": "record",
    "DW_TAG_class_type": "record",
    "DW_TAG_union_type": "record",
}


class Metadata:
    def __init__(self, ir: str) -> None:
        self._nodes = dict(_NODE.findall(ir))

    def fields(self, node: str) -> dict[str, str]:
        found = _FIELD.findall(self._nodes.get(node, ""))
        return {key: value.strip('"') for key, value in found}

    def items(self, node: str) -> list[dict[str, str]]:
        return [self.fields(item) for item in re.findall(r"!\d+", self._nodes.get(node, ""))]

    def type(self, node: str) -> "Type":
        """Without its typedefs and qualifiers."""
        while _TRANSPARENT.fullmatch((fields := self.fields(node)).get("tag", "")):
            node = fields.get("baseType", "")
        return Type(self, fields)


@dataclass(frozen=True, slots=True)
class Member:
    """A base class or an anonymous member has no name."""

    name: str
    offset: int
    type: "Type"
    public: bool


@dataclass(frozen=True)
class Type:
    _metadata: Metadata
    _fields: dict[str, str]
    _subscripts: int = 0  # the dimensions of an array that are already taken

    @property
    def name(self) -> str:
        return self._fields.get("name", "")

    @property
    def is_enum(self) -> bool:
        return self._fields.get("tag") == "DW_TAG_enumeration_type"

    @property
    def is_reference(self) -> bool:
        return self._fields.get("tag") == "DW_TAG_reference_type"

    @property
    def kind(self) -> Kind:
        return _KINDS.get(self._fields.get("encoding") or self._fields.get("tag", ""), "other")

    @property
    def is_integer(self) -> bool:
        return self.kind in ("signed", "unsigned", "bool")

    @property
    def is_number(self) -> bool:
        return self.is_integer or self.is_enum or self.kind == "float"

    @property
    def is_scalar(self) -> bool:
        return self.is_number or self.kind == "pointer"

    @property
    def pointee(self) -> "Type | None":
        """Of a pointer, or of a vector's or a span's iterator."""
        if self.name.startswith("__normal_iterator<"):
            return next((member.type.pointee for member in self.members()), None)
        return self.target if self.kind == "pointer" else None

    @property
    def size(self) -> int:
        """In bytes, or 0 if it is not a constant."""
        if self.kind == "array":
            count = self._dimensions[self._subscripts].get("count", "")
            return int(count) * self.target.size if count.isdigit() else 0
        return int(self._fields.get("size", "0")) // 8

    @property
    def target(self) -> "Type":
        """What a pointer points to, or an array's element."""
        if self.kind == "array" and self._subscripts + 1 < len(self._dimensions):
            return Type(self._metadata, self._fields, self._subscripts + 1)
        return self._metadata.type(self._fields.get("baseType", ""))

    @property
    def cell(self) -> "Type":
        """The element of an array of any rank, or else the type itself."""
        return self.target.cell if self.kind == "array" else self

    @property
    def is_trivial(self) -> bool:
        """Whether making and copying one runs none of the program's code."""
        cell = self.cell
        specials = {"operator=", cell.name.partition("<")[0]}
        return "NonTrivial" not in cell._fields.get("flags", "") and not specials & cell.methods

    @property
    def is_standard(self) -> bool:
        return self._metadata.fields(self._fields.get("scope", "")).get("name") == "std"

    @property
    def methods(self) -> set[str]:
        return {each.get("name", "") for each in self._elements if "spFlags" in each}

    def scalars(self) -> set[str]:
        """LLVM's types for what it holds."""
        cell = self.cell
        if cell.kind == "pointer":
            return {"ptr"}
        if cell.is_number:
            floats = {4: "float", 8: "double"}
            return {
                floats.get(cell.size, ANY_TYPE) if cell.kind == "float" else f"i{8 * cell.size}"
            }
        members = list(cell.members())
        parts = [each for each in cell._elements if each.get("tag") in _PARTS]
        is_plain = len(parts) == len(members) and cell._fields.get("tag") != "DW_TAG_union_type"
        found = set() if is_plain and cell.kind == "record" and cell.size else {ANY_TYPE}
        return found.union(*(member.type.scalars() for member in members))

    def members(self) -> Iterator[Member]:
        """Without bit-fields, static members and virtual bases."""
        is_class = self._fields.get("tag") == "DW_TAG_class_type"
        for each in self._elements:
            flags = each.get("flags", "")
            if each.get("tag") in _PARTS and not re.search(
                "BitField|Static|Virtual|Artificial", flags
            ):
                yield Member(
                    re.sub(r"\\(\w\w)", lambda code: chr(int(code[1], 16)), each.get("name", "")),
                    int(each.get("offset", "0")) // 8,
                    self._metadata.type(each.get("baseType", "")),
                    "Public" in flags or not (is_class or re.search("Private|Protected", flags)),
                )

    @cached_property
    def _elements(self) -> list[dict[str, str]]:
        return self._metadata.items(self._fields.get("elements", ""))

    @property
    def _dimensions(self) -> list[dict[str, str]]:
        return self._elements or [{}]
