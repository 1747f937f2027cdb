"""What `-fml-profile-generate` adds to a command."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from irgraph.driver.link_line import LinkLine
from irgraph.driver.linking import with_profiler
from irgraph.invocation.arguments import extended
from irgraph.invocation.jobs import Job, list_jobs
from irgraph.invocation.options import Options
from irgraph.profile.instrumenting import compile_arguments
from irgraph.support.errors import IrgraphError


def instrumented(clang: str, options: Options, line: LinkLine, directory: Path) -> Options:
    """The profiler follows one thread, so the program gets no threads from pcc."""
    if directory.exists() and not directory.is_dir():
        raise IrgraphError(f"cannot write profiles into {directory}: it is not a folder")
    jobs = _jobs([clang, *options.clang_arguments])
    precompiled = sorted({path for job in jobs if (path := job.value("-include-pch"))})
    quietly = ["--start-no-unused-arguments", *compile_arguments(directory, precompiled)]
    arguments = extended(options.clang_arguments, [*quietly, "--end-no-unused-arguments"])
    # A library would turn `-v`, or the compile of a header, into a link.
    if any("-m" in job.words and "-r" not in job.words for job in jobs):
        arguments = with_profiler(arguments, line)
    return options.changed(clang_arguments=tuple(arguments), parallelize=False)


def _jobs(command: Sequence[str]) -> tuple[Job, ...]:
    with tempfile.TemporaryDirectory(prefix="pcc-") as scratch:
        return list_jobs(command, Path(scratch))
