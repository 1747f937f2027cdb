"""Puts back what Python changes as it starts. cpp/launcher/launcher.c is the other end.

Importing `re`, `typing`, `pathlib` and `subprocess` would take as long as clang does for a small
file. So until a source has a loop for us, pcc loads only modules that do without them, as this one.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal  # the same functions, without `enum`

# Of SIGPIPE, SIGXFSZ and SIGCHLD, those that the command found ignored.
ignored_signals: list[int] = []


def start(ignored: list[int], holds_interrupts: bool, closed: list[int], moved_input: int) -> None:
    """Run a command. The arguments are variables to restore, `--`, its path, and its own."""
    end = sys.argv.index("--")
    for name, is_set, value in (setting.partition("=") for setting in sys.argv[1:end]):
        if is_set:
            os.environ[name] = value
        else:
            os.environ.pop(name, None)
    del sys.argv[: end + 1]
    ignored_signals.extend(ignored)
    for stream in closed:  # so that the programs that we run find it closed again
        os.set_inheritable(stream, False)
    if moved_input:
        os.dup2(moved_input, 0)
        os.close(moved_input)

    command = sys.argv[0].rpartition("/")[2]
    if command != "irgraph" and signal.getsignal(signal.SIGINT) == signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if holds_interrupts:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    if command == "irgraph":
        from irgraph.cli.app import main

        main()
    else:
        from irgraph.driver.main import pcc, pcc_cxx

        sys.exit(pcc() if command == "pcc" else pcc_cxx())


def module_command(module: str) -> list[str]:
    """Runs a module of ours in another Python, which finds the same packages as this one."""
    flags = "-P" + "E" * sys.flags.ignore_environment + "s" * sys.flags.no_user_site
    return [sys.executable, flags, "-m", module]


def module_environment() -> dict[str, str]:
    """The environment for `module_command`. No flag makes Python overlook these two."""
    heeded = ("PYTHONEXECUTABLE", "__PYVENV_LAUNCHER__")
    return {name: value for name, value in os.environ.items() if name not in heeded}
