"""`@immutable` makes a dataclass that never changes, and compares and hashes by value.

`dataclass(frozen=True)` compiles six methods for each class, and a compile defines a hundred
classes: that took longer than clang does for a small file. Here mypy alone forbids assignment.
"""

from dataclasses import MISSING, Field, dataclass, field, fields
from functools import cache
from operator import attrgetter
from types import CodeType, FunctionType
from typing import Any, TypeVar, cast, dataclass_transform

_Class = TypeVar("_Class")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def immutable(cls: type[_Class]) -> type[_Class]:
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` would print its signature
    is_plain = not hasattr(cls, "__post_init__") and all(
        it.default_factory is MISSING for it in vars(cls).values() if isinstance(it, Field)
    )
    made: Any = dataclass(cls, init=not is_plain, repr=False, eq=False, slots=True)
    if is_plain:
        made.__init__ = _initialiser(made)
    compared = attrgetter("__class__", *(it.name for it in fields(made) if it.compare))
    hashed = [it.name for it in fields(made) if it.compare and it.hash is not False]
    made.__eq__ = lambda self, other: type(other) is made and compared(self) == compared(other)
    key = attrgetter(*hashed or ["__class__.__name__"])
    made.__hash__ = lambda self: hash(key(self))
    made.__repr__ = lambda self: f"{made.__name__}{compared(self)[1:]}"
    return cast(type[_Class], made)


def _initialiser(cls: Any) -> FunctionType:
    names = tuple(it.name for it in fields(cls))
    defaults = tuple(it.default for it in fields(cls) if it.default is not MISSING)
    code = _assignments(len(names)).replace(
        co_varnames=("self", *names), co_names=names, co_qualname=f"{cls.__name__}.__init__"
    )
    return FunctionType(code, {}, argdefs=defaults)


@cache
def _assignments(count: int) -> CodeType:
    """Compiling is slow, so classes with as many fields share this code, under their own names."""
    names = [f"_{number}" for number in range(count)]
    body = "".join(f"self.{name} = {name}; " for name in names)
    scope: dict[str, FunctionType] = {}
    exec(f"def __init__({', '.join(['self', *names])}): {body}pass", {}, scope)
    return scope["__init__"].__code__
