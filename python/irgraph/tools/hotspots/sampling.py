"""Runs a command once under cpp/sampler."""

import os
import shutil
import signal
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from irgraph import _native
from irgraph.support import process
from irgraph.support.errors import IrgraphError
from irgraph.tools.project.loop_stats import LoopStats, loop_stats

NOT_STARTED = 126  # a status, as in the shell
Frame = tuple[bytes, int]  # a program or library, and an address in it


class Sample(NamedTuple):
    """`frames` run from the innermost outwards. See cpp/sampler/Sampler.h."""

    process: int
    nanoseconds: int
    is_waiting: bool
    frames: tuple[Frame, ...]


@dataclass(frozen=True, slots=True)
class Run:
    """`status` is negative for a signal. `samples` are in the order of time."""

    status: int
    seconds: float
    samples: Sequence[Sample]
    stats: Sequence[LoopStats]


def sample_command(command: Sequence[str], *, moves_output: bool) -> Run:
    """With `moves_output`, the command's standard output goes to standard error."""
    if not shutil.which(command[0]):
        is_there = Path(command[0]).is_file() and "/" in command[0]
        why = "it is not executable" if is_there else "there is no such program"
        raise IrgraphError(f"cannot run {command[0]}: {why}")
    with tempfile.NamedTemporaryFile(prefix="irgraph-") as stats:
        gate, opener = os.pipe()
        if not (child := os.fork()):
            os.close(opener)
            _start(command, gate, stats.name, moves_output=moves_output)
        os.close(gate)
        start = time.monotonic()
        try:
            status, samples = _native.sample_child(child, opener)
        except OSError as error:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            raise IrgraphError(
                f"cannot sample the command, since ptrace is refused: {error.strerror}"
            ) from error
        finally:
            os.close(opener)
        return Run(
            os.waitstatus_to_exitcode(status),
            time.monotonic() - start,
            [Sample(*each) for each in samples],
            loop_stats(Path(stats.name).read_bytes()),
        )


def _start(command: Sequence[str], gate: int, stats: str, *, moves_output: bool) -> None:
    """In the child, which waits until it is traced."""
    try:
        if moves_output:
            os.dup2(2, 1)
        os.environ["PCC_STATS_FILE"] = stats
        if os.read(gate, 1):
            process.become(command)
    except OSError as error:
        process.say(f"irgraph: error: cannot run {command[0]}: {error.strerror}")
    finally:
        os._exit(NOT_STARTED)
