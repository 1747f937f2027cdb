"""Learns the linker's command from the user's own link, which spares a run of `clang -###`."""

from __future__ import annotations

import os

from irgraph.support.process import nameless_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_SWITCH, _FILE = "CC_PRINT_OPTIONS", "CC_PRINT_OPTIONS_FILE"
# The log would take what these print.
_SHOWING = ("-v", "--verbose", "-###", "--config", "-fdriver-only")


class LinkLog:
    """clang writes it if it has the `variables`. There are none where the user would notice."""

    def __init__(self, words: Sequence[str]) -> None:
        self._descriptor = nameless_file()
        path = f"/proc/{os.getpid()}/fd/{self._descriptor}"
        is_free = _SWITCH not in os.environ and not any(it.startswith(_SHOWING) for it in words)
        is_usable = is_free and _is_same_file(path, self._descriptor)
        self.variables = {_SWITCH: "1", _FILE: path} if is_usable else {}

    def read(self) -> bytes:
        return os.pread(self._descriptor, os.fstat(self._descriptor).st_size, 0)


def _is_same_file(path: str, descriptor: int) -> bool:
    """/proc may be missing, or show the processes of another namespace."""
    return os.access(path, os.W_OK) and os.path.samestat(os.stat(path), os.fstat(descriptor))  # noqa: PTH116
