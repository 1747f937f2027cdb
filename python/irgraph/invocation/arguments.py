"""The little that must be known of a command line before clang sees it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

# An empty variable in a Makefile leaves one of these last, where it would swallow what we append.
_AWAIT_A_VALUE = ("-o", "-l", "-L", "-I", "-D", "-Xlinker")
# The file name of a C or C++ compiler, such as `aarch64-linux-gnu-g++-12`.
COMPILER_NAME = (
    r"(?:(?P<prefix>[\w.-]+)-)?\w*?(?:(?P<cxx>\+\+|CC|cxx|icpx|icpc)|cc|clang|icx|nvc|c[89]9)"
    r"(?:-[\d.]+)?(?:-posix|-win32|\.openmpi|\.mpich)?"
)
FORTRAN_NOTE = "is Fortran, and gets no threads: pcc parallelizes only C and C++"
_FORTRAN_SUFFIXES = (".f", ".for", ".fpp", ".ftn", ".f77", ".f90", ".f95", ".f03", ".f08")


def is_fortran(argument: str) -> bool:
    return argument.lower().endswith(_FORTRAN_SUFFIXES) and not argument.startswith("-")


def is_ours(argument: str) -> bool:
    return argument.startswith(("-fml-", "-fno-ml-"))


def preceded(command: Sequence[str], more: Iterable[str]) -> list[str]:
    """Put options first in a clang command, where nothing of the user's can change their sense."""
    return [command[0], *more, *command[1:]]


def extended(command: Sequence[str], more: Iterable[str]) -> list[str]:
    """Append options to a clang command. After `--` they would be taken for files."""
    if "".join(command[-1:]) in _AWAIT_A_VALUE and not "".join(command[-2:-1]).startswith("-X"):
        return list(command)  # for clang to refuse
    if "--" not in command:
        return [*command, *more]
    end = command.index("--")
    files = [f"./{name}" if name.startswith("-") else name for name in command[end + 1 :]]
    return [*command[:end], *files, *more]
