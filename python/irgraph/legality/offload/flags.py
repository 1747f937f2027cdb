"""Finds the flags under which a device computes as the host does, or says why there are none."""

import os
import re
import subprocess
from itertools import pairwise

from irgraph.facts.library import with_flag
from irgraph.facts.sites import Unit
from irgraph.invocation.jobs import Job
from irgraph.support import toolchain
from irgraph.support.errors import IrgraphError

_TARGET_OPTIONS = ("-triple", "-target-cpu", "-target-feature")
_FLAG_READERS = (*with_flag("ReadsFlags"), "_mm_getcsr", "_MM_GET_EXCEPTION_STATE")
_READS_FLAGS = re.compile(rf"\b(?:{'|'.join(_FLAG_READERS)})\b".encode())


def kernel_flags(unit: Unit, job: Job) -> list[str]:
    """For the compile of the kernels; `job` is the host's. Raises IrgraphError."""
    if any(word.startswith("-fsanitize=") for word in job.words):
        raise IrgraphError("a sanitizer cannot check kernels, and reports libomptarget itself")
    if any(word.startswith("-flto") for word in job.words):
        raise IrgraphError("under -flto, the link may round the loops in ways that pcc cannot see")
    for file in unit.files.values():
        if found := _READS_FLAGS.search(file.text):
            name = os.fsdecode(found[0])
            raise IrgraphError(f"it uses {name}, and a device keeps no floating-point flags")
    modes = [word.partition("=")[2] for word in job.words if word.startswith("-ffp-contract=")]
    if modes[-1:] == ["off"] or not _host_fuses(job):
        return ["-ffp-contract=off"]
    if modes[-1:] != ["on"] and "-mreassociate" not in job.words:
        raise IrgraphError("under -ffp-contract=fast, a device may fuse other products than clang")
    plugin = f"-fpass-plugin={toolchain.pass_plugin()}"
    return ["-ffp-contract=on", plugin, "-Xclang", "-mllvm", "-Xclang", "-pcc-fuse-products"]


def _host_fuses(job: Job) -> bool:
    """Only clang knows which features the name of a processor stands for."""
    target = [word for pair in pairwise(job.words) if pair[0] in _TARGET_OPTIONS for word in pair]
    command = [*job.words[:2], *target, "-E", "-dM", "-x", "c", os.devnull]
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode:
        raise IrgraphError("clang does not tell whether the host has FMA")
    return bool(re.search(rb"#define __FMA4?__ ", done.stdout))
