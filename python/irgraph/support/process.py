"""What a caller sees of pcc as a process, and what clang inherits through it."""

import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, TYPE_CHECKING, NoReturn

from irgraph.support.startup import ignored_signals

if TYPE_CHECKING:
    import subprocess

_Stream = IO[bytes] | int | None

# The signals with which a user, a build tool or a limit ends a command.
STOPPING_SIGNALS = (
    *(signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT),
    *(signal.SIGALRM, signal.SIGUSR2, signal.SIGXCPU),
)


def restore_signals() -> None:
    """Call just before an `exec`. Python ignores two of these, and we must hear of children."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGCHLD):
        signal.signal(number, signal.SIG_IGN if number in ignored_signals else signal.SIG_DFL)


def become(command: Sequence[str]) -> NoReturn:
    restore_signals()
    os.execvp(command[0], list(command))


def start_as_given(
    command: Sequence[str], stdin: _Stream = None, stdout: _Stream = None, stderr: _Stream = None
) -> "subprocess.Popen[bytes]":
    """Start a command with the signals and descriptors that it would have had without pcc."""
    import subprocess

    return subprocess.Popen(
        command,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        close_fds=False,  # make's jobserver and `<(...)` arguments are among them
        preexec_fn=restore_signals if ignored_signals else None,  # with one, starting is slower
    )


def unwind_when_stopped() -> None:
    """Have a stopping signal raise KeyboardInterrupt, so that children and temporary files go."""

    def unwind(number: int, _frame: object) -> NoReturn:
        for each in STOPPING_SIGNALS:  # a second signal would cut the cleaning short
            signal.signal(each, lambda *_: None)
        raise KeyboardInterrupt(number)

    for number in STOPPING_SIGNALS:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, unwind)


@contextmanager
def undisturbed() -> Iterator[None]:
    """A stopping signal waits until the block has ended."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOPPING_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def end(status: int) -> NoReturn:
    """Exit at once, since taking the interpreter apart would take as long as starting it.

    A negative status is a signal to die of: a shell or make tells that from any exit status.
    """
    if status < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # ours would replace clang's
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [-status])
        signal.raise_signal(-status)
    os._exit(status)


def say(text: str) -> None:
    """Print lines on standard error. If nobody can hear them, the build stands all the same."""
    with suppress(OSError):
        _write(2, os.fsencode(f"{text}\n"))


def write_output(data: bytes) -> None:
    """Write to standard output. If that fails, end or raise as clang would have."""
    restore_signals()
    try:
        _write(1, data)
    except OSError as error:
        raise OSError(f"cannot write to standard output: {error.strerror}") from None


def _write(stream: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(stream, rest) :]
        except BlockingIOError:
            import select

            select.select([], [stream], [])
