"""What a caller sees of pcc as a process, and what clang inherits through it."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Mapping, Sequence
    from typing import NoReturn
else:
    import _signal as signal  # the same functions, without `enum`

# Of SIGPIPE, SIGXFSZ and SIGCHLD, those that the command found ignored.
ignored_signals: list[int] = []
# The variable with which the launcher has tuned `malloc`, for the compiles to inherit.
allocator_settings: dict[str, str] = {}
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


class Child:
    """A command with the signals and descriptors that it would have had without pcc.

    make's jobserver and `<(...)` arguments are among them. `streams` replaces standard ones,
    and `variables` are added to the environment.
    """

    def __init__(
        self,
        command: Sequence[str],
        streams: Mapping[int, int] | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self._status: int | None = None
        self._pid = os.fork()
        if self._pid:
            return
        try:
            for stream, descriptor in (streams or {}).items():
                os.dup2(descriptor, stream)
            os.environ.update(variables or {})
            become(command)
        except OSError as error:
            say(f"pcc: error: cannot run {command[0]}: {error.strerror}")
        finally:
            os._exit(1)

    def has_ended(self) -> bool:
        return bool(os.waitid(os.P_PID, self._pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))

    def wait(self) -> int:
        """Its exit status, which is negative for a signal."""
        if self._status is None:
            self._status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return self._status

    def stop(self) -> None:
        if self._status is None:
            os.kill(self._pid, signal.SIGTERM)
            self.wait()


def nameless_file() -> int:
    """A descriptor of an empty file that goes when it is closed."""
    if hasattr(os, "memfd_create"):  # conda-forge's Python is built without it
        return os.memfd_create("pcc")
    folder = os.environ.get("TMPDIR", "")
    path = f"{folder if os.access(folder, os.W_OK) else '/tmp'}/pcc-{os.urandom(8).hex()}"
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    os.unlink(path)  # noqa: PTH108
    return descriptor


def unwind_when_stopped() -> None:
    """Have a stopping signal raise KeyboardInterrupt, so that children and temporary files go."""

    def unwind(number: int, _frame: object) -> NoReturn:
        for each in STOPPING_SIGNALS:  # a second signal would cut the cleaning short
            signal.signal(each, lambda *_: None)
        raise KeyboardInterrupt(number)

    for number in STOPPING_SIGNALS:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, unwind)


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
    try:
        _write(2, os.fsencode(f"{text}\n"))
    except OSError:
        return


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
