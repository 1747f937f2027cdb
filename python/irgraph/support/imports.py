"""Spares a build the modules that its libraries import, but do not use for it."""

from __future__ import annotations

import sys
from types import ModuleType

# Those of `dataclasses`, `shutil`, `pathlib`, `subprocess` and NumPy. The last two add docstrings.
_UNUSED = (
    *("inspect", "bz2", "lzma", "ipaddress", "locale", "platform"),
    *("numpy._core._add_newdocs", "numpy._core._add_newdocs_scalars"),
)


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> object:
        _withdraw(self)
        __import__(self.__name__)
        return getattr(sys.modules[self.__name__], name)


class LeanImports:
    """In its block, `import` gives a stand-in for each of those, which loads it on first use."""

    def __enter__(self) -> None:
        self._stand_ins = [sys.modules.setdefault(name, _StandIn(name)) for name in _UNUSED]

    def __exit__(self, *_: object) -> None:
        for each in self._stand_ins:
            _withdraw(each)


def _withdraw(module: ModuleType) -> None:
    if isinstance(module, _StandIn) and sys.modules.get(module.__name__) is module:
        del sys.modules[module.__name__]
