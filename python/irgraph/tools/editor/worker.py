"""Runs an analysis in a new process, which can be stopped. A fork is unsafe beside threads."""

import asyncio
import os
import pickle
import signal
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE
from typing import cast

from irgraph.support.running import module_command, module_environment
from irgraph.tools.suggest.findings import Findings, analyse


async def analyse_apart(path: Path, text: bytes, flags: Sequence[str]) -> Findings:
    """Cancelling it ends its compilers and removes their files."""
    with tempfile.TemporaryDirectory(prefix="irgraph-", ignore_cleanup_errors=True) as scratch:
        process = await asyncio.create_subprocess_exec(
            *module_command(__name__),
            stdin=PIPE,
            stdout=PIPE,
            env=module_environment() | {"TMPDIR": scratch},
            process_group=0,
        )
        try:
            answer, _ = await process.communicate(pickle.dumps((path, text, flags)))
        except asyncio.CancelledError:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
            raise
    if process.returncode:
        return Findings(error=f"the analysis ended with status {process.returncode}")
    return cast(Findings, pickle.loads(answer))


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    pickle.dump(analyse(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
