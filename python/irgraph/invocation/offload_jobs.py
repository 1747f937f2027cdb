"""With `-fopenmp` and a device, clang splits each compile into steps that pcc cannot follow.

A source with no `target` construct of its own gets nothing from the device's steps, so one ordinary
compile can stand in for them all.
"""

import re
import subprocess
from pathlib import Path

from irgraph.invocation.jobs import Job, list_jobs
from irgraph.invocation.offload_flags import split_device_flags

_OWN_CONSTRUCT = re.compile(
    rb"(?:#\s*pragma\s+|\[\[\s*(?:using\s+)?)omp\b.*\b(?:target|requires)\b"
)


def without_idle_device(
    command: tuple[str, ...], jobs: tuple[Job, ...], scratch: Path
) -> tuple[tuple[str, ...], tuple[Job, ...]]:
    """The command and its jobs, with one compile for each source that leaves the device unused."""
    host, device = split_device_flags(command)
    if not device:
        return command, jobs
    without_device = list_jobs(host, scratch)
    result = list(jobs)
    firsts, wholes = ([job for job in each if job.is_compile] for each in (jobs, without_device))
    for first, whole in zip(firsts, wholes, strict=False):
        last = next((job for job in jobs if job.source == first.output), None)
        if last and last.output and first.source == whole.source and not _offloads_itself(whole):
            result[result.index(last)] = whole.with_value("-o", last.output)
            result.remove(first)
    return tuple(host), tuple(result)


def _offloads_itself(job: Job) -> bool:
    if not Path(job.source).is_file():  # it can be read only once
        return True
    job = job.without(pairs=("-dependency-file", "-serialize-diagnostic-file")).writing_bitcode("-")
    words = ["-E" if word == "-emit-llvm-bc" else word for word in job.words]
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return bool(done.returncode or _OWN_CONSTRUCT.search(done.stdout))
