"""Puts back what Python changes as it starts. cpp/launcher/launcher.c is the other end.

Importing `re`, `typing`, `pathlib` and `subprocess` would take as long as clang does for a small
file. So until a source has a loop for us, pcc loads only modules that do without them, as this one.
"""

import os
import sys

from irgraph.support.process import allocator_settings, ignored_signals

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from importlib.machinery import ModuleSpec
else:
    import _signal as signal  # the same functions, without `enum`


class _LateSite:
    """Runs Python's `site`, which the launcher has left out, when another package is needed."""

    has_run = False

    @classmethod
    def find_spec(cls, name: str, *_: object) -> "ModuleSpec | None":
        # `pickle` and `copy` look for Jython's `org`.
        if cls.has_run or name.partition(".")[0] in {*sys.stdlib_module_names, "org"}:
            return None
        cls.has_run = True
        import importlib.util
        import site

        site.main()
        return importlib.util.find_spec(name)


def start(ignored: list[int], holds_interrupts: bool, closed: list[int], moved_input: int) -> None:
    """Run a command. The arguments are variables to restore, `--`, its path, and its own."""
    if tunables := os.environ.get("GLIBC_TUNABLES"):
        allocator_settings["GLIBC_TUNABLES"] = tunables
    end = sys.argv.index("--")
    for name, is_set, value in (setting.partition("=") for setting in sys.argv[1:end]):
        if is_set:
            os.environ[name] = value
        else:
            os.environ.pop(name, None)
    del sys.argv[: end + 1]
    if sys.flags.no_site:
        sys.meta_path.append(_LateSite)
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
