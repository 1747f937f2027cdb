"""Adds the tuning file to a dependency file, so that a build tool recompiles when it changes."""

import os
import re
from pathlib import Path

from irgraph.compiler.tuning import tuning_file
from irgraph.invocation.jobs import Job


def add_tuning_file(job: Job) -> None:
    """clang's -fdepfile-entry would put it first, where some tools look for the source."""
    tuning, listed = tuning_file(job.source), Path(job.value("-dependency-file") or "-")
    if str(listed) == "-" or listed.is_symlink() or not (listed.is_file() and tuning.is_file()):
        return
    name = re.sub(rb"(\\*)([ #])", rb"\1\1\\\2", os.fsencode(tuning)).replace(b"$", b"$$")
    rule, rest = re.split(rb"(?<!\\)\n", listed.read_bytes(), maxsplit=1)
    # With an empty rule of its own, make goes on when the file has been deleted.
    listed.write_bytes(b"%s \\\n  %s\n%s%s:\n" % (rule, name, rest, name))
