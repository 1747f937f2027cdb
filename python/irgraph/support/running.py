"""Runs a tool to its end, or raises with what it said."""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from irgraph.support.errors import IrgraphError


def run_tool(
    command: Sequence[str | Path],
    failure: str | Callable[[int], str] | None = None,
    *,
    tail: int | None = None,
    **options: Any,
) -> "subprocess.CompletedProcess[bytes]":
    """`options` are those of `subprocess.run`. Both outputs are captured by default.

    The error starts with `failure`, which may depend on the exit status. Standard error follows,
    or only its last `tail` bytes.
    """
    streams: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    words = shlex.join(map(str, command))
    try:
        done = subprocess.run(command, check=False, **streams | options)
    except subprocess.TimeoutExpired as error:
        raise IrgraphError(f"{words} took over {options['timeout']} s") from error
    if status := done.returncode:
        start = failure(status) if callable(failure) else failure
        said = done.stderr[-tail if tail else 0 :].decode(errors="replace").strip()
        raise IrgraphError(
            f"{start or f'{words} ended with status {status}'}:\n{said}".strip(":\n")
        )
    return done


def module_command(module: str) -> list[str]:
    """Runs a module of ours in another Python, which finds the same packages as this one."""
    flags = "-P" + "E" * sys.flags.ignore_environment + "s" * sys.flags.no_user_site
    return [sys.executable, flags, "-m", module]


def module_environment() -> dict[str, str]:
    """The environment for `module_command`. No flag makes Python overlook these two."""
    heeded = ("PYTHONEXECUTABLE", "__PYVENV_LAUNCHER__")
    return {name: value for name, value in os.environ.items() if name not in heeded}
