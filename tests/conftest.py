"""Runs the installed commands as a user would, in an empty folder."""

import ctypes
import errno
import json
import os
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from irgraph.support import toolchain

SCRIPTS = Path(sysconfig.get_path("scripts"))
# Unlike the commands, these heed PYTHONPATH and Python's other variables.
PYTHON_PCC = (sys.executable, "-m", "irgraph.driver")
PYTHON_IRGRAPH = (sys.executable, "-P", "-c", "from irgraph.cli.app import main; main()")


@dataclass(frozen=True, slots=True)
class Shell:
    folder: Path

    def write(self, name: str, text: str | bytes) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.fsencode(text))
        return path

    def read(self, name: str) -> bytes:
        return (self.folder / name).read_bytes()

    def run(
        self, *command: str | Path, status: int | None = 0, stdin: str = "", **variables: str
    ) -> "subprocess.CompletedProcess[str]":
        """Check the exit status unless `status` is None. `clang` is the one that pcc runs."""
        path = [str(SCRIPTS), str(toolchain.llvm_prefix() / "bin"), os.environ["PATH"]]
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=os.environ | {"PATH": os.pathsep.join(path)} | variables,
            input=stdin,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=300,
            check=False,
        )
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done

    def loops(self, report: str = "report.json") -> list[dict[str, Any]]:
        return json.loads(self.read(report))["loops"]


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory: pytest.TempPathFactory) -> None:
    os.environ["PCC_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def ptrace() -> None:
    """Skips only where the kernel refuses to let a process trace its child."""
    seize, no_address = 0x4206, ctypes.c_void_p()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        failed = ctypes.CDLL(None, use_errno=True).ptrace(seize, child.pid, no_address, no_address)
        is_refused = failed and ctypes.get_errno() in (errno.EPERM, errno.EACCES, errno.ENOSYS)
    if is_refused:
        pytest.skip("ptrace is forbidden here")


@pytest.fixture
def shell(tmp_path: Path) -> Shell:
    folder = tmp_path / "work"
    folder.mkdir()
    return Shell(folder)
