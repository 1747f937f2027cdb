"""Runs a tool to its end, or raises with what it said."""

import shlex
import subprocess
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
