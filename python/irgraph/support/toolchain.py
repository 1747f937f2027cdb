"""Where clang and the files that CMake built are. Cheap to import: `_native` stays unloaded."""

from functools import cache
from pathlib import Path

import irgraph
from irgraph.support.errors import IrgraphError

LLVM_MAJOR = 22


def library(name: str) -> Path:
    """A file that CMake installed into `irgraph/lib`."""
    # An editable install spreads the package over the source tree and site-packages.
    for folder in irgraph.__path__:
        path = Path(folder, "lib", name)
        if path.exists():
            return path
    raise IrgraphError(f"the installation lacks {name}; reinstall irgraph")


@cache
def llvm_prefix() -> Path:
    """The LLVM installation that the plugins were built against."""
    return Path(library("llvm-prefix.txt").read_text().strip())


def llvm_tool(name: str) -> Path:
    path = llvm_prefix() / "bin" / name
    if not path.exists():
        raise IrgraphError(f"{path} is missing; run: {_install_command()}")
    return path


def is_conda() -> bool:
    return (llvm_prefix() / "conda-meta").is_dir()


def _install_command() -> str:
    if is_conda():
        packages = (f"{name}={LLVM_MAJOR}" for name in ("clangxx", "llvm-tools", "llvm-openmp"))
        return f"conda install -p {llvm_prefix()} -c conda-forge {' '.join(packages)}"
    return f"sudo apt-get install clang-{LLVM_MAJOR} llvm-{LLVM_MAJOR} libomp-{LLVM_MAJOR}-dev"


def clang(cxx: bool = False) -> Path:
    path = llvm_tool("clang++" if cxx else "clang")
    # Each clang has its own headers in such a folder. Another would crash on our plugins.
    if not (path.resolve().parents[1] / "lib" / "clang" / str(LLVM_MAJOR)).is_dir():
        raise IrgraphError(f"{path} is not clang {LLVM_MAJOR}; run: {_install_command()}")
    return path


def libclang() -> Path:
    path = llvm_prefix() / "lib" / "libclang.so"
    if not path.exists():
        raise IrgraphError(f"{path} is missing; install libclang-{LLVM_MAJOR}-dev or clangdev")
    return path


def pass_plugin() -> Path:
    return library(f"PccPasses-{LLVM_MAJOR}.so")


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
