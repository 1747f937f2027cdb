"""A tuple that is built on first use. A profile has many dependences, and few are ever read."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

_Item = TypeVar("_Item")


class Deferred(Sequence[_Item]):
    def __init__(self, make: Callable[[], tuple[_Item, ...]]) -> None:
        self._make = make

    @cached_property
    def _items(self) -> tuple[_Item, ...]:
        return self._make()

    def __getitem__(self, index: Any) -> Any:
        return self._items[index]

    def __iter__(self) -> Iterator[_Item]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __eq__(self, other: object) -> bool:
        return self._items == other

    def __hash__(self) -> int:
        return hash(self._items)

    def __repr__(self) -> str:
        return repr(self._items)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self._items,)
