"""The user's own command, whose messages, side files and exit status are pcc's."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from irgraph.driver.linking import names_threaded_code, with_runtime
from irgraph.driver.listener import Listener
from irgraph.driver.options import Options
from irgraph.errors import IrgraphError

STANDARD_OUTPUT = ("-", "/dev/stdout")


def captured_stdout(scratch: Path) -> Path:
    """Stands in for standard output until it is known which code goes there."""
    return scratch / "stdout"


@contextmanager
def plain_build(
    command: Sequence[str], options: Options, scratch: Path, stdin: Path | None, *, capture: bool
) -> Iterator[tuple["subprocess.Popen[bytes]", Listener]]:
    words = list(command)
    if names_threaded_code(options.clang_arguments):
        words = with_runtime(words)
    listener = Listener(scratch / "listed")
    with suppress(IrgraphError):  # a missing plugin is told of when the source is planned
        words = listener.attach(words, options)
    with ExitStack() as stack:
        source = stack.enter_context(stdin.open("rb")) if stdin else None
        sink = stack.enter_context(captured_stdout(scratch).open("wb")) if capture else None
        # Inherited descriptors stay open: make's job server and `<(...)` arguments are among them.
        process = subprocess.Popen(words, stdin=source, stdout=sink, close_fds=False)
        listener.begin()
        stack.enter_context(process)
        stack.callback(process.terminate)
        yield process, listener
