"""The driver's end of the talk with the plugin in the user's own compile (cpp/frontend/Handover.h).

For each source in turn, once it is parsed, the plugin sends one byte of news. Unless that says that
no loop can get threads, it has put its findings into the mailbox, a nameless file, and waits. The
answer has it go on as clang, or write out the code that the mailbox then holds. So the unchanged
source need not be optimised for an object that would be thrown away. Before its answer, the
driver may have copies of the waiting compile go on with the pass plugin, which spares a parse.
"""

from __future__ import annotations

import os
import select
import sys

from irgraph.invocation.arguments import preceded
from irgraph.invocation.flags import LONE_NESTS, load_arguments
from irgraph.invocation.options import TUNING_FILE, Options
from irgraph.support import installation
from irgraph.support.errors import IrgraphError
from irgraph.support.limits import compile_limits
from irgraph.support.process import Child, nameless_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

_NOTHING, _REPLACEABLE, _COPY_ENDED = b"n", b"r", b"e"
_GO_ON, _USE_MAILBOX, _OPTIMISE_COPY, _COMPILE_COPY = b"g", b"u", b"o", b"c"
_PATIENCE_MS = 100
# With these, the plugin's arguments would show in an output, or a compile is split into steps.
_SHOWS_ARGUMENTS = (
    *("-###", "-MJ", "-gen-cdb-fragment-path", "-save-temps", "--save-temps", "-fembed-bitcode"),
    *("-frecord-", "-grecord-", "--verbose", "-ccc-", "--config", "-no-integrated-cpp"),
    "-cc1",  # it must stay first
)


class Handover:
    def __init__(self) -> None:
        self.idle: set[int] = set()  # the sources in which no loop can get threads
        self.is_attached = False
        self._news, their_news = os.pipe()
        their_answers, self._answers = os.pipe()
        self._theirs = their_news, their_answers
        self._mailbox = os.fdopen(nameless_file(), "r+b", buffering=0)
        self._answer = _GO_ON

    def attach(self, command: list[str], options: Options, records: Sequence[str]) -> list[str]:
        """The same command with the plugin, if that changes nothing that the user can see.

        `records` are its settings for the objects' records.
        """
        if any(word == "-v" or word.startswith(_SHOWS_ARGUMENTS) for word in options.words):
            return command
        shared = (*self._theirs, self._mailbox.fileno())
        try:
            limits = compile_limits()
            settings = "news={} answers={} mailbox={}".format(*shared).split()
            settings += [f"memory={limits.bytes}", f"seconds={-int(-limits.seconds // 1)}"]
            settings += [LONE_NESTS] if options.offload else records
            if _only_candidates_matter(options):
                settings.append(f"screen={installation.library(installation.PASS_PLUGIN)}")
                settings += ["fp-reductions"] if options.fp_reductions else []
            own = installation.library(installation.SITE_PLUGIN)
            self._plugin = [*load_arguments(*settings), "-Xclang", f"-fpass-plugin={own}"]
        except IrgraphError:  # the pipeline tells of a missing plugin or a bad limit
            return command
        # With our end of the news too, a compile that outlives us goes on, and gets no SIGPIPE.
        for descriptor in (*shared, self._news):
            os.set_inheritable(descriptor, True)
        self.is_attached = True
        quietly = ["--start-no-unused-arguments", *self._plugin, "--end-no-unused-arguments"]
        return preceded(command, quietly)

    def waiting_sources(self, clang: Child) -> Iterator[tuple[int, bool]]:
        """Each one's number, and whether its code may be replaced."""
        for descriptor in self._theirs:
            os.close(descriptor)
        for number, news in enumerate(self._heard(clang)):
            if news == _NOTHING:
                self.idle.add(number)
                continue
            self._answer = _GO_ON
            yield number, news == _REPLACEABLE
            try:
                os.write(self._answers, self._answer)
            except BrokenPipeError:  # clang was killed, as its status will say
                return

    def _heard(self, clang: Child) -> Iterator[bytes]:
        """The pipe may outlast clang, if the linker has left a server running."""
        pipe = select.poll()
        pipe.register(self._news, select.POLLIN)
        while True:
            has_ended = clang.has_ended()
            if pipe.poll(0 if has_ended else _PATIENCE_MS):
                if not (news := os.read(self._news, 1)):
                    return
                if news != _COPY_ENDED:  # as it is after a worker's death
                    yield news
            elif has_ended:
                return

    def hand_over(self, code: bytes) -> None:
        """Have the waiting compile write this as its output."""
        self._post(code)
        self._answer = _USE_MAILBOX

    def run_copy(self, options: Sequence[str], wants_code: bool) -> tuple[bytes, float] | None:
        """Have a copy of the waiting compile go on, with the pass plugin and these LLVM options.

        Return its object and its processor time, or None if it has failed or cannot be made.
        """
        words = (installation.library(installation.PASS_PLUGIN), *options)
        self._post(os.fsencode("\0".join(words)))
        os.write(self._answers, _COMPILE_COPY if wants_code else _OPTIMISE_COPY)
        return next(self.findings(), None) if os.read(self._news, 1) == _COPY_ENDED else None

    def _post(self, data: bytes) -> None:
        self._mailbox.truncate(0)
        if os.pwrite(self._mailbox.fileno(), data, 0) != len(data):
            raise OSError("the threaded code is larger than a file may be")

    def only_job(self) -> list[str]:
        """The waiting compile's arguments without ours, if the command has no other job."""
        ours = "".join(f"\0{word}" for word in self._plugin[1::2])
        posted = os.fsdecode(next(self.findings(), (b"",))[0])
        return posted.replace(ours, "").split("\0") if ours in posted else []

    def findings(self) -> Iterator[tuple[bytes, float]]:
        """The waiting source's command or name, and its `PARTS`, or the first few.

        Each comes with the processor time that the analysis had taken until then.
        """
        self._mailbox.seek(0)
        while len(header := self._mailbox.read(16)) == 16:
            size, microseconds = (int.from_bytes(header[at:][:8], sys.byteorder) for at in (0, 8))
            if len(data := self._mailbox.read(size)) == size:
                yield data, microseconds / 1e6


def _only_candidates_matter(options: Options) -> bool:
    """Whether no report, remark, profile, tuning or stress test has a use for the other loops."""
    beside = (f"{word[: word.rfind('/') + 1]}{TUNING_FILE}" for word in options.words)
    if any(os.access(path, os.F_OK) for path in beside):
        return False
    harmless = {"parallelize", "fp_reductions", "policy", "inference"}
    return options.parallelize and options.policy != "all" and options.settings() <= harmless
