"""Where MPI's compilers, launcher and headers are."""

import shlex
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from irgraph.support.errors import IrgraphError

_INSTALL = "run: sudo apt-get install openmpi-bin libopenmpi-dev"
# Open MPI's C++ bindings left the standard in MPI 3, and take longer to parse than all the rest.
_NO_BINDINGS = ["-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX"]
# By what `mpirun --version` prints. Hydra is MPICH's launcher.
_THIS_MACHINE_ONLY = {
    b"Open MPI": "--allow-run-as-root --oversubscribe --bind-to none --host localhost:4"
    " --stdin none --mca pml ob1 --mca btl self,vader --mca mpi_yield_when_idle 1",
    b"HYDRA": "-launcher fork -hosts localhost",
}


def compiler(cxx: bool = False) -> Path:
    return _required("mpicxx" if cxx else "mpicc")


def launcher() -> list[str]:
    """`mpirun`, with the options that keep its ranks on this machine."""
    path = str(_required("mpirun"))
    version = subprocess.run([path, "--version"], capture_output=True, check=False).stdout
    for mark, options in _THIS_MACHINE_ONLY.items():
        if mark in version:
            return [path, *options.split()]
    raise IrgraphError(f"a trial needs Open MPI or MPICH, and {path} is neither; {_INSTALL}")


@cache
def include_flags() -> list[str]:
    """What a parser needs to read `mpi.h`. Empty without MPI."""
    wrapper = _found("mpicc")
    if wrapper is None:
        return []
    try:
        shown = subprocess.run([wrapper, "-show"], capture_output=True, text=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return []
    folders = [word for word in shlex.split(shown.stdout) if word.startswith("-I")]
    return [*folders, *_NO_BINDINGS] if folders else []


def _found(name: str) -> Path | None:
    """A conda environment has it beside Python, also while it is not activated."""
    path = shutil.which(name) or shutil.which(name, path=Path(sys.executable).parent)
    return Path(path) if path else None


def _required(name: str) -> Path:
    if path := _found(name):
        return path
    raise IrgraphError(f"a trial needs Open MPI's {name}, which is not on the PATH; {_INSTALL}")
