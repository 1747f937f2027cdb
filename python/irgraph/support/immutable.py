"""`@immutable` makes a dataclass that never changes, and compares and hashes by value.

`dataclass(frozen=True)` compiles six methods for each class, and a compile defines a hundred
classes: that took longer than clang does for a small file. Here mypy alone forbids assignment.
"""

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, cast, dataclass_transform

_Class = TypeVar("_Class")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def immutable(cls: type[_Class]) -> type[_Class]:
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` would print its signature
    made: Any = dataclass(cls, repr=False, eq=False, slots=True)
    compared = attrgetter("__class__", *(it.name for it in fields(made) if it.compare))
    hashed = [it.name for it in fields(made) if it.compare and it.hash is not False]
    made.__eq__ = lambda self, other: type(other) is made and compared(self) == compared(other)
    key = attrgetter(*hashed or ["__class__.__name__"])
    made.__hash__ = lambda self: hash(key(self))
    made.__repr__ = lambda self: f"{made.__name__}{compared(self)[1:]}"
    return cast(type[_Class], made)
