"""Puts back what Python changes as it starts. cpp/launcher/launcher.c is the other end.

Importing `re`, `typing`, `pathlib` and `subprocess` would take as long as clang does for a small
file. So until a source has a loop for us, pcc loads only modules that do without them, as this one.
"""

import os
import sys

from irgraph.support.process import ignored_signals

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal  # the same functions, without `enum`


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
