"""Hears from the plugin in the plain compile, which lists loops and writes their IR as it goes.

cpp/frontend/ForkedAnalysis.h is the other end. Nothing here may be slow to import: a file with no
candidate loop is done when clang is.
"""

import os
import select
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from irgraph.invocation.arguments import expand_response_files, preceded
from irgraph.invocation.flags import LONE_NESTS, load_arguments
from irgraph.invocation.options import Options
from irgraph.support import toolchain
from irgraph.support.limits import compile_limits

# With these, the plugin's arguments would show in an output, or a compile is split into steps.
_SHOWS_ARGUMENTS = (
    *("-###", "-MJ", "-gen-cdb-fragment-path", "-save-temps", "--save-temps", "-fembed-bitcode"),
    *("-frecord-", "-grecord-", "--verbose", "-ccc-", "--config", "-no-integrated-cpp"),
    "-cc1",  # it must stay first
)


class Listener:
    """For each source, by its number in the command, the plugin says `started` and one of:

    `nothing`: no loop can get threads. `ready`: the files are written. `declined`: there are none.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self._folder = folder
        self._heard: dict[int, bytes] = {}
        self._attached = False
        reader, self._writer = os.pipe()
        self._lines = os.fdopen(reader, "rb", buffering=0)

    def attach(self, command: list[str], options: Options) -> list[str]:
        """The same command with the plugin, if that changes nothing that the user can see."""
        words = expand_response_files(command)
        if "-v" in words or any(word.startswith(_SHOWS_ARGUMENTS) for word in words):
            return command
        settings = [f"beside={self._folder}", f"channel={self._writer}"]
        settings.append(f"memory={compile_limits().bytes}")
        settings += [LONE_NESTS] if options.offload else []
        if _only_candidates_matter(options):
            settings.append(f"screen={toolchain.pass_plugin()}")
            settings += ["fp-reductions"] if options.fp_reductions else []
        os.set_inheritable(self._writer, True)
        self._attached = True
        plugin = load_arguments(*settings)
        return preceded(
            command, ["--start-no-unused-arguments", *plugin, "--end-no-unused-arguments"]
        )

    def begin(self) -> None:
        """Call once the command has started. The pipe then ends when its processes have."""
        os.close(self._writer)

    def finds_nothing(self, modules: Sequence[str] = ()) -> bool:
        """Wait until a source needs the planner, or the command has ended without one.

        Until the first source is parsed, the time goes into importing `modules`.
        """
        waiting = list(reversed(modules))
        lines = select.poll()
        lines.register(self._lines, select.POLLIN)
        while set(self._heard.values()) <= {b"started", b"nothing"}:
            is_quiet = not lines.poll(0)
            if waiting and is_quiet and b"nothing" not in self._heard.values():
                with suppress(Exception):  # the planner will try again, and say what failed
                    import_module(waiting.pop())
            elif not self._hear():
                return self._attached and b"started" not in self._heard.values()
        return False

    def is_idle(self, index: int) -> bool:
        return self._last_word(index) == b"nothing"

    def files(self, index: int, source: str) -> Path | None:
        """The folder with the source's `sites.json` and `analysis.bc`, if they were written."""
        folder = self._folder / str(index)
        if self._last_word(index) != b"ready":
            return None
        return folder if (folder / "source").read_bytes() == os.fsencode(source) else None

    def _last_word(self, index: int) -> bytes | None:
        while self._heard.get(index, b"started") == b"started" and self._hear():
            pass
        return self._heard.get(index)

    def _hear(self) -> bool:
        line = self._lines.readline()
        if line:
            word, number = line.split()
            self._heard[int(number)] = word
        return bool(line)


def _only_candidates_matter(options: Options) -> bool:
    """Whether no report, remark, profile or stress test has a use for the other loops."""
    return options.policy != "all" and options == Options(
        options.clang_arguments,
        parallelize=True,
        fp_reductions=options.fp_reductions,
        policy=options.policy,
        inference=options.inference,
    )
