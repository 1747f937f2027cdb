"""One source file of a command, with the means to compile it again under more options."""

import os
import re
import signal
import subprocess
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from irgraph.invocation.flags import LONE_NESTS, load_arguments
from irgraph.invocation.jobs import Job, list_jobs
from irgraph.invocation.options import Options
from irgraph.support.errors import IrgraphError
from irgraph.support.isolation import impose
from irgraph.support.limits import Limits
from irgraph.support.process import allocator_settings

# What LLVM and the loader say when they are refused memory.
_NO_MEMORY = rb"out of memory|failed to map segment|cannot map zero-fill"


class Source(NamedTuple):
    """`job` compiles source number `number` of the clang `command`, whose `jobs` it is among.

    All that the pipeline writes is in `folder`, but for the threaded code, which is `product`.
    `stdin` is set if the command reads a source from standard input. `run_copy` is set while the
    user's own compile waits: see irgraph/driver/handover.py.
    """

    command: tuple[str, ...]
    options: Options
    jobs: tuple[Job, ...]
    number: int
    job: Job
    folder: Path
    product: Path
    stdin: Path | None = None
    run_copy: Callable[[Sequence[str], bool], tuple[bytes, float] | None] | None = None

    def compile_job(self, more: Sequence[str]) -> Job:
        """The job, had the user given `more` options."""
        if self.options.offload:
            more = [*more, *load_arguments(LONE_NESTS)]
        if job := self.job.with_options(more):
            return _repeatable(job)
        compiles = [job for job in list_jobs(self.command, self.folder, more) if job.is_compile]
        if self.number >= len(compiles):
            raise IrgraphError("clang rejects these options together with pcc's own")
        return _repeatable(compiles[self.number])

    def start(self, job: Job, limits: Limits | None = None) -> "subprocess.Popen[bytes]":
        return start(job, limits, self.stdin)

    def run(self, job: Job, purpose: str, limits: Limits | None = None) -> None:
        finish(self.start(job, limits), purpose, limits)


def start(
    job: Job, limits: Limits | None = None, stdin: Path | None = None
) -> "subprocess.Popen[bytes]":
    """Start a job whose messages the user gets from the plain build."""
    with (stdin or Path("/dev/null")).open("rb") as source:
        return subprocess.Popen(
            job.words,
            stdin=source,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env=os.environ | allocator_settings if job.is_compile else None,
            preexec_fn=partial(impose, limits) if limits else None,
        )


def finish(process: "subprocess.Popen[bytes]", purpose: str, limits: Limits | None = None) -> bytes:
    """Wait for a started job's messages. If it failed, raise IrgraphError with the first."""
    try:
        said = process.communicate()[1]
    finally:
        process.terminate()
    if limits and process.returncode == -signal.SIGALRM:
        raise IrgraphError(limits.out_of_time())
    if limits and limits.mebibytes and process.returncode and re.search(_NO_MEMORY, said):
        raise IrgraphError(limits.out_of_memory())
    if process.returncode:
        messages = said.decode(errors="replace")
        lines, status = messages.splitlines(), process.returncode
        errors = [line for line in lines if "error:" in line]
        others = [signal.strsignal(-status)] if status < 0 else lines
        cause = [*errors, *others, f"exit status {status}"][0]
        failure = IrgraphError(f"{purpose} failed: {cause}")
        failure.add_note(messages)  # shown under PCC_DEBUG
        raise failure
    return said


def without_side_files(job: Job) -> Job:
    """Drop the files that describe the user's compile."""
    return job.without(
        pairs=(
            *("-dependency-file", "-dependency-dot", "-MT", "-header-include-file"),
            *("-serialize-diagnostic-file", "-diagnostic-log-file"),
        ),
        prefixes=("-ftime-trace", "-stats-file=", "-fcolor-diagnostics"),
    )


def header_text(precompiled: str) -> str:
    """The name of the header that a precompiled one stands for."""
    return precompiled.removesuffix(".pch").removesuffix(".gch")


def _repeatable(job: Job) -> Job:
    """The same compile with no side files, and its headers read as text."""
    job = without_side_files(job)
    # A precompiled header is refused once the language options differ, as they do under -fopenmp.
    precompiled = job.value("-include-pch")
    header = precompiled and header_text(precompiled)
    if not header or header == precompiled or not Path(header).is_file():
        return job
    if header in job.words:
        return job.without(pairs=["-include-pch"])
    words = job.with_value("-include-pch", header).words
    return Job(tuple("-include" if word == "-include-pch" else word for word in words))
