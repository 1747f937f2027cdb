"""With `-fopenmp` and a device, clang splits each compile into steps that pcc cannot follow.

A source with no `target` construct of its own gets nothing from the device's steps, so one ordinary
compile can stand in for them all.
"""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from irgraph.invocation.jobs import Job

_OWN_CONSTRUCT = re.compile(
    rb"(?:#\s*pragma\s+|\[\[\s*(?:using\s+)?)omp\b.*\b(?:target|requires)\b"
)


def with_whole_compiles(jobs: Sequence[Job], without_device: Sequence[Job]) -> tuple[Job, ...]:
    """`without_device` are the jobs of the same command, had it named no device."""
    result = list(jobs)
    firsts, wholes = ([job for job in each if job.is_compile] for each in (jobs, without_device))
    for first, whole in zip(firsts, wholes, strict=False):
        last = next((job for job in jobs if job.source == first.output), None)
        if last and last.output and first.source == whole.source and not _offloads_itself(whole):
            result[result.index(last)] = whole.with_value("-o", last.output)
            result.remove(first)
    return tuple(result)


def _offloads_itself(job: Job) -> bool:
    if not Path(job.source).is_file():  # it can be read only once
        return True
    job = job.without(pairs=("-dependency-file", "-serialize-diagnostic-file")).writing_bitcode("-")
    words = ["-E" if word == "-emit-llvm-bc" else word for word in job.words]
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return bool(done.returncode or _OWN_CONSTRUCT.search(done.stdout))
