"""Sends the sources of one command through the pipeline, and keeps what came of each.

A link has no sources, and so loads none of the pipeline.
"""

from __future__ import annotations

import hashlib
import os
import resource
import sys
import tempfile
from collections.abc import Collection, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from irgraph.compiler.source import Source
from irgraph.compiler.timing import print_time, stage
from irgraph.driver import outputs
from irgraph.driver.handover import Handover
from irgraph.driver.link_line import LinkLine
from irgraph.driver.linking import names_threaded_code, with_runtime
from irgraph.invocation.arguments import preceded
from irgraph.invocation.jobs import Job, list_jobs, read_jobs
from irgraph.invocation.options import Options
from irgraph.support import process
from irgraph.support.errors import IrgraphError, describe_exception
from irgraph.support.imports import LeanImports
from irgraph.support.isolation import Worker
from irgraph.support.limits import compile_limits

if TYPE_CHECKING:
    from irgraph.compiler.outcome import Outcome

# What the plugin did before it posted each of `PARTS`. The first two come of one step.
_PLUGIN_STAGES = (None, "sites", "IR", "legality", "survey")


def _lone_link(log: bytes) -> tuple[Job, ...]:
    """The logged job, if that is all that clang ran, and none of its words went into a file."""
    jobs = read_jobs(log)
    is_whole = len(jobs) == 1 and log.count(b"\n") == 2  # a heading, and the command
    return jobs if is_whole and not any(word.startswith("@") for word in jobs[0].words) else ()


class Sources:
    """A source is compiled while clang waits for its code, or else once clang has succeeded."""

    def __init__(self, program: str, command: tuple[str, ...], options: Options) -> None:
        self._program, self._command, self._options = program, command, options
        self._cleanup = ExitStack()
        self._sources: list[Source] = []
        self._outcomes: dict[int, Outcome] = {}
        self._worker: Worker[tuple[int, bool], Outcome] | None = None
        self._captures = False
        self.handed: set[int] = set()  # the sources whose threaded code clang wrote out itself
        self.linked: list[dict[str, Any]] | None = None  # what the link decided, for each file
        self.input: bytes | None = None  # what was read from standard input

    def list_jobs(self, line: LinkLine, only_job: Sequence[str], link_log: bytes) -> None:
        """Call before all else but `close`. Either of the last two may spare a run of clang."""
        command, self._scratch = self._command, self._scratch_folder()
        known = (Job((os.path.realpath(command[0]), *only_job)),) if only_job else ()
        self._with_runtime = with_runtime(command, line)
        logged = _lone_link(link_log)
        self._lacks_runtime = bool(logged) and not names_threaded_code(line)
        self._jobs = known or logged or list_jobs(self._with_runtime, self._scratch)
        if self._options.offload:
            from irgraph.invocation.offload_jobs import without_idle_device

            command, self._jobs = without_idle_device(command, self._jobs, self._scratch)
        compiles = [job for job in self._jobs if job.is_compile]
        self._stdin = self._scratch / "stdin" if any(it.source == "-" for it in compiles) else None
        self._sources = [self._source(command, *each) for each in enumerate(compiles)]

    def close(self) -> None:
        self._cleanup.close()

    @property
    def may_pass(self) -> bool:
        return any(outcome.may_pass for outcome in self._outcomes.values())

    def check_options(self, *, is_link: bool) -> None:
        if self._sources and self._options.observed and not self._options.profile_use:
            raise IrgraphError(
                "'-fml-parallelize=observed' needs a profile: build with"
                " -fml-profile-generate=DIR, run the program, and then add -fml-profile-use=DIR"
            )
        if self._options.report and (self._sources or (self._jobs and is_link)):
            from irgraph.driver.reporting import check_report_path

            check_report_path(self._options.report, self._jobs)

    def open_streams(self) -> dict[int, int]:
        """Files in place of standard input and output, if source or code passes through them."""
        streams = {}
        if self._sources and any(job.output in outputs.STANDARD_OUTPUT for job in self._jobs):
            if resource.getrlimit(resource.RLIMIT_FSIZE)[0] != resource.RLIM_INFINITY:
                raise OSError("the code goes to standard output, under a limit on file size")
            streams[1] = self._opened(outputs.captured_stdout(self._scratch), "wb")
            self._captures = True
        if self._stdin:
            self.input = sys.stdin.buffer.read()
            self._stdin.write_bytes(self.input)
            streams[0] = self._opened(self._stdin, "rb")
        return streams

    def take(self, number: int, handover: Handover, is_replaceable: bool) -> None:
        """Keep what the plugin found in a waiting source, and compile it now if that saves work."""
        with LeanImports():
            from irgraph.compiler.frontend import PARTS

        findings, before = handover.findings(), 0.0
        name = next(findings, (b"",))[0].rpartition(b"\0")[2]
        if number >= len(self._sources) or name != os.fsencode(self._sources[number].job.source):
            return
        source = self._sources[number]
        for file, step, (data, seconds) in zip(PARTS, _PLUGIN_STAGES, findings, strict=False):
            (source.folder / file).write_bytes(data)
            if step:
                print_time(f"{step} (in clang)", source.job, seconds - before)
                before = seconds
        if not (is_replaceable and source.job.makes_only_code):
            return
        if self._compile(source, handover).is_threaded:
            handover.hand_over(source.product.read_bytes())
            self.handed.add(number)
        elif self._options.only_describes:
            handover.hand_over(b"-")

    def finish(self, idle: Collection[int]) -> None:
        """Compile the sources that are left, and put their code in place of clang's."""
        with outputs.removed_if_stopped(self._jobs):
            left = [it for it in self._sources if it.number not in {*idle, *self._outcomes}]
            if made := [it for it in left if self._is_wanted(it, self._compile(it))]:
                self._adopt_copies()
                with stage("replace", made[0].job):
                    self._abandon(outputs.replace_outputs(made, self._scratch))

    @property
    def copies(self) -> Path:
        """Where the plugin keeps the objects that clang deletes after its link."""
        return self._scratch

    def link_whole_program(self) -> None:
        """Link again if loops gain threads from the bodies of their callees in other files."""
        if not self._jobs or "-cc1" in self._jobs[-1].words or not self._jobs[-1].output:
            return
        from irgraph.driver.whole_program import link_again

        self.linked = []  # if this fails, a report must still lose what an earlier link decided
        self._adopt_copies()
        with outputs.removed_if_stopped(self._jobs), stage("link", self._jobs[-1]):
            self.linked = link_again(
                self._jobs, self._full_link, self._scratch, describes=bool(self._options.report)
            )

    def link_as_clang(self, command: Sequence[str], status: int) -> int:
        """The command failed after taking threaded code. It must not, if clang's own would not."""
        silence = dict.fromkeys(range(3), self._opened(Path(os.devnull), "r+b"))
        if process.Child(preceded(command, ["-fno-crash-diagnostics"]), silence).wait():
            return status
        self._abandon(dict.fromkeys(self.handed, "the link of the threaded code failed"))
        return 0

    def write_output(self) -> None:
        if self._captures:
            process.write_output(outputs.captured_stdout(self._scratch).read_bytes())

    def emit_diagnostics(self) -> None:
        options, link = self._options, None
        is_asked = options.report or options.remark_threaded or options.remark_serial
        has_notes = any(outcome.notes for outcome in self._outcomes.values())
        if (is_asked or has_notes) and self.linked is not None:
            from irgraph.report.linked import read_link

            link = read_link(self._jobs[-1].output or "", self.linked)
        if not (self._sources or link):
            return
        from irgraph.compiler.outcome import Outcome
        from irgraph.driver.diagnostics import emit_diagnostics

        results = [(it.job, self._outcomes.get(it.number, Outcome())) for it in self._sources]
        emit_diagnostics(self._program, options, results, link)

    def _compile(self, source: Source, waiting: Handover | None = None) -> Outcome:
        """A failure of ours is an outcome, never an exception.

        If the pipeline has made clang's own code, a `waiting` compile need not make it again.
        """
        from irgraph.compiler.outcome import Outcome, unanalysed
        from irgraph.compiler.pipeline import compile_source

        def serve(request: tuple[int, bool]) -> Outcome:
            # All sources that wait come before the others, so a worker for them has the handover.
            number, waits = request
            run_copy = waiting.run_copy if waiting and waits else None
            return compile_source(self._sources[number]._replace(run_copy=run_copy))

        name = source.job.source
        try:
            if name == os.devnull:
                outcome = Outcome()
            elif name != "-" and not Path(name).is_file():
                outcome = Outcome(complaint="it is not a regular file, so it can be read only once")
            else:
                self._worker = self._worker or self._cleanup.enter_context(
                    closing(Worker(serve, compile_limits()))
                )
                outcome = self._worker.ask((source.number, bool(waiting)))
                if waiting and outcome.made_plain_code:
                    waiting.hand_over(source.product.read_bytes())
        except Exception as error:
            outcome = unanalysed(source, "internal-failure", describe_exception(error))
        if not self._is_wanted(source, outcome):  # or a link that is redone would take it
            source.product.unlink(missing_ok=True)
        self._outcomes[source.number] = outcome
        return outcome

    def _full_link(self) -> Job:
        jobs = list_jobs(self._with_runtime, self._scratch) if self._lacks_runtime else self._jobs
        return jobs[-1]

    def _adopt_copies(self) -> None:
        """Before any link is redone, which would compile those sources again with no record."""
        for source in self._sources:
            name = hashlib.md5(os.fsencode(source.job.source), usedforsecurity=False).hexdigest()
            if (self.copies / name).exists() and not source.product.exists():
                (self.copies / name).rename(source.product)

    @staticmethod
    def _is_wanted(source: Source, outcome: Outcome) -> bool:
        """Plain code counts for its record, which must not depend on how the command was run."""
        from irgraph.compiler.frontend import record_terms

        return outcome.is_threaded or (outcome.made_plain_code and bool(record_terms(source)))

    def _opened(self, path: Path, mode: str) -> int:
        return self._cleanup.enter_context(path.open(mode)).fileno()

    def _abandon(self, causes: dict[int, str]) -> None:
        for number, cause in causes.items():
            self._outcomes[number] = self._outcomes[number].abandoned("internal-failure", cause)

    def _source(self, command: tuple[str, ...], number: int, job: Job) -> Source:
        folder = self._scratch / f"source-{number}"
        folder.mkdir()
        product = outputs.product_of(job, folder)
        return Source(command, self._options, self._jobs, number, job, folder, product, self._stdin)

    def _scratch_folder(self) -> Path:
        try:
            tempfile.gettempdir()
        except OSError:
            raise OSError("there is no usable temporary folder") from None
        if not os.environ.get("PCC_DEBUG"):
            return Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="pcc-")))
        kept = tempfile.mkdtemp(prefix="pcc-")
        note = f"{self._program}: note: intermediate files stay in {kept}"
        self._cleanup.callback(process.say, note)
        return Path(kept)
