"""Where clang and the files that CMake built are. `toolchain` has the same as paths, and more."""

import os

import irgraph
from irgraph.support.errors import IrgraphError

LLVM_MAJOR = 22
PASS_PLUGIN, SITE_PLUGIN = f"PccPasses-{LLVM_MAJOR}.so", f"PccSites-{LLVM_MAJOR}.so"


def library(name: str) -> str:
    """A file that CMake installed into `irgraph/lib`."""
    # An editable install spreads the package over the source tree and site-packages.
    for folder in irgraph.__path__:
        if os.path.exists(path := f"{folder}/lib/{name}"):
            return path
    raise IrgraphError(f"the installation lacks {name}; reinstall irgraph")


def llvm_prefix() -> str:
    """The LLVM installation that the plugins were built against."""
    with open(library("llvm-prefix.txt")) as file:
        return file.read().strip()


def llvm_tool(name: str) -> str:
    if not os.path.exists(path := f"{llvm_prefix()}/bin/{name}"):
        raise IrgraphError(f"{path} is missing; run: {_install_command()}")
    return path


def clang(cxx: bool = False) -> str:
    path = llvm_tool("clang++" if cxx else "clang")
    # Each clang has its own headers in such a folder. Another would crash on our plugins.
    if not os.path.isdir(f"{os.path.dirname(os.path.realpath(path))}/../lib/clang/{LLVM_MAJOR}"):
        raise IrgraphError(f"{path} is not clang {LLVM_MAJOR}; run: {_install_command()}")
    return path


def is_conda() -> bool:
    return os.path.isdir(f"{llvm_prefix()}/conda-meta")


def _install_command() -> str:
    if is_conda():
        packages = (f"{name}={LLVM_MAJOR}" for name in ("clangxx", "llvm-tools", "llvm-openmp"))
        return f"conda install -p {llvm_prefix()} -c conda-forge {' '.join(packages)}"
    return f"sudo apt-get install clang-{LLVM_MAJOR} llvm-{LLVM_MAJOR} libomp-{LLVM_MAJOR}-dev"
