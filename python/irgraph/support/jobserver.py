"""Takes a token from make's jobserver for each process that works beside another.

A command may always run one process. The protocol is in "Sharing Job Slots with GNU make".
"""

import os
import re
import signal
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from irgraph.support.process import STOPPING_SIGNALS


def _address() -> str | None:
    """`fifo:PATH`, or the two descriptors of a pipe, if make has a jobserver."""
    options = os.environ.get("MAKEFLAGS", "").partition(" -- ")[0]
    found = re.findall(r"--jobserver-(?:auth|fds)=((?:\\.|\S)+)", options)
    return re.sub(r"\\(.)", r"\1", found[-1]) if found else None


@contextmanager
def spare_cores(wanted: int) -> Iterator[int]:
    """Yield how many more processes may work meanwhile, up to `wanted`. It never waits."""
    if (server := _address()) is None:
        yield wanted
        return
    tokens = b""
    with ExitStack() as stack:
        with _undisturbed(), suppress(OSError, ValueError):
            pipe = os.open(_pipe_path(server), os.O_RDWR | os.O_NONBLOCK)
            stack.callback(os.close, pipe)
            tokens = os.read(pipe, wanted)
            stack.callback(os.write, pipe, tokens)
        yield len(tokens)


@contextmanager
def _undisturbed() -> Iterator[None]:
    """A stopping signal waits until the block has ended."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOPPING_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _pipe_path(server: str) -> str:
    """A pipe is opened anew, since making its descriptor non-blocking would change make's too."""
    if server.startswith("fifo:"):
        path = server.removeprefix("fifo:")
    else:
        # make closes them for most commands, and then other files may have their numbers.
        reader, writer = map(int, server.split(","))
        if not (os.get_inheritable(reader) and os.path.sameopenfile(reader, writer)):
            raise ValueError(server)
        path = f"/proc/self/fd/{reader}"
    if not stat.S_ISFIFO(os.stat(path).st_mode):  # noqa: PTH116
        raise ValueError(server)
    return path
