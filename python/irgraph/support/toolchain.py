"""The programs and libraries of this installation, as paths."""

from pathlib import Path

from irgraph.support import installation
from irgraph.support.errors import IrgraphError
from irgraph.support.installation import LLVM_MAJOR, is_conda


def library(name: str) -> Path:
    return Path(installation.library(name))


def llvm_prefix() -> Path:
    return Path(installation.llvm_prefix())


def llvm_tool(name: str) -> Path:
    return Path(installation.llvm_tool(name))


def clang(cxx: bool = False) -> Path:
    return Path(installation.clang(cxx))


def libclang() -> Path:
    path = llvm_prefix() / "lib" / "libclang.so"
    if not path.exists():
        raise IrgraphError(f"{path} is missing; install libclang-{LLVM_MAJOR}-dev or clangdev")
    return path


def pass_plugin() -> Path:
    return library(installation.PASS_PLUGIN)


def archer_environment() -> dict[str, str]:
    """The variables under which ThreadSanitizer understands OpenMP's synchronisation."""
    archer = llvm_prefix() / "lib" / "libarcher.so"
    if not archer.exists() and is_conda():
        raise IrgraphError(
            "conda-forge disables Archer, which a race check of OpenMP code needs; use --no-races"
        )
    if not archer.exists():
        raise IrgraphError(f"{archer} is missing; install libomp-{LLVM_MAJOR}-dev")
    return {"OMP_TOOL_LIBRARIES": str(archer), "TSAN_OPTIONS": "ignore_noninstrumented_modules=1"}
