"""Adds the run-time libraries to a link line, if its objects need them."""

from __future__ import annotations

from irgraph.invocation.arguments import extended
from irgraph.support import installation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from irgraph.driver.link_line import LinkLine

_RUNTIME_PREFIX = b"__pcc_"
_PROFILER_PREFIX = b"__pccprof_"
_RECORD = b"\x7fpcc record 1"  # passes/Records/Record.cpp writes these
WAITING_LOOPS = _RECORD + b" with loops"


def with_runtime(command: Sequence[str], line: LinkLine) -> list[str]:
    if not line.is_final:
        return list(command)
    from irgraph.driver.link_inputs import has_libc

    if not has_libc(line):
        return _with(command, link_arguments_without_libc(line.needs_every_symbol))
    # The user's own `-lc` came too early to serve the run-time library.
    return _with(command, [*link_arguments(), *["-lc"] * line.names_its_libraries])


def with_profiler(command: Sequence[str], line: LinkLine) -> list[str]:
    from irgraph.profile import instrumenting

    return _with(command, instrumenting.link_arguments(static=line.is_static))


def _with(command: Sequence[str], libraries: Sequence[str]) -> list[str]:
    # As an input of clang's, an archive would be read as C: after `-x c`, or for a crash report.
    words = (word for it in libraries for word in [*["-Xlinker"] * it.endswith((".a", ".so")), it])
    return extended(command, ["--start-no-unused-arguments", *words, "--end-no-unused-arguments"])


def names_threaded_code(line: LinkLine) -> bool:
    """Whether this is a link line with an object or archive that calls the run-time library."""
    return bool(_count(line, _RUNTIME_PREFIX))


def names_instrumented_code(line: LinkLine) -> bool:
    return bool(_count(line, _PROFILER_PREFIX))


def names_records(line: LinkLine) -> bool:
    return bool(_count(line, _RECORD))


def names_waiting_loops(line: LinkLine) -> bool:
    """Whether it links an object with a loop that may call another file, and another record."""
    return bool(_count(line, WAITING_LOOPS)) and _count(line, _RECORD) > 1


def _count(line: LinkLine, marker: bytes) -> int:
    """The first question scans the files for all."""
    if not line.is_final:
        return 0
    from irgraph.driver.link_inputs import count_markers

    return count_markers(line, (_RUNTIME_PREFIX, _PROFILER_PREFIX, _RECORD, WAITING_LOOPS))[marker]


def link_arguments() -> list[str]:
    """The clang arguments that go at the end of a link line."""
    return [installation.library("libpcc-runtime.a"), "-lpthread"]


def link_arguments_without_libc(needs_every_symbol: bool) -> list[str]:
    """Likewise for a link that has no C library. Its loops then run as they were written."""
    names = ["libpcc-serial.a", *["libpcc-bytes.a"] * needs_every_symbol]
    return [installation.library(name) for name in names]
