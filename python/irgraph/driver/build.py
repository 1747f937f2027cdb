"""One `pcc -fml-parallelize` command.

The user's command runs as plain clang: its messages, side files and exit status are the command's,
and its code stays wherever anything of ours fails. The compiler is imported only once a source
turns out to have a loop for it.
"""

from __future__ import annotations

import os
import resource

from irgraph.driver import journalling
from irgraph.driver.handover import Handover
from irgraph.driver.link_line import LinkLine
from irgraph.driver.linking import names_threaded_code, names_waiting_loops, with_runtime
from irgraph.invocation.options import Options
from irgraph.support import process
from irgraph.support.errors import describe_exception

TYPE_CHECKING = False
if TYPE_CHECKING:
    from irgraph.driver.link_log import LinkLog
    from irgraph.driver.sources import Sources

_FEWEST_FILES = 24
_LARGEST_OBJECT = 1 << 30  # bytes


def build(program: str, clang: str, options: Options, line: LinkLine) -> int:
    """Build as clang does, with threads where they are legal and pay.

    Return the exit status, which is negative for a signal.
    """
    command = (clang, *options.clang_arguments)
    if options.offload:
        from irgraph.invocation.offload_flags import clang_arguments

        command = (clang, *clang_arguments(options))
    if options.machine or options.weights:
        from irgraph.compiler.ranking import check_ranker_files

        check_ranker_files(options)
    one = _Build(program, command, options, line)
    try:
        return one.run()
    finally:
        one.close()


class _Build:
    def __init__(self, program: str, command: tuple[str, ...], options: Options, line: LinkLine):
        self._program, self._command, self._options, self._line = program, command, options, line
        self._plain: process.Child | None = None
        self._sources: Sources | None = None
        self._link_log: LinkLog | None = None
        self._records = _makes_records(options, line)
        # Whether the command links objects that it has made itself.
        self._copies = self._records and line.is_final and bool(line.sources)
        self._failure: str | None = None  # as under a tight limit on memory or open files
        # Whether clang may be handed threaded code: its link must then have the run-time library.
        self._takes_threads = line.is_ordinary_build or not line.is_final
        self._alone = with_runtime(command, line) if names_threaded_code(line) else list(command)
        self._linked = with_runtime(command, line) if self._takes_threads else self._alone

    def run(self) -> int:
        try:
            if resource.getrlimit(resource.RLIMIT_NOFILE)[0] < _FEWEST_FILES:
                raise OSError(f"fewer than {_FEWEST_FILES} files may be open")
            streams = {}
            if _must_list_first(self._options):
                self._listed().check_options(is_link=self._line.is_final)
                streams = self._listed().open_streams()
            handover = Handover()
            attached = self._linked
            if analyses := self._options.parallelize or self._options.report:
                attached = handover.attach(attached, self._options, self._record_settings())
            has_link_step = self._has_link_step()
            variables = self._log_link() if has_link_step and not self._sources else {}
            if handover.is_attached and "-c" in self._line.driver:  # no linker inherits them
                variables |= process.allocator_settings
            self._plain = process.Child(attached, streams, variables)
        except OSError as error:
            return self._leave_to_clang(error.strerror or str(error))

        if has_link_step:
            try:
                _sources_class()  # while the linker works
            except Exception as error:
                self._failure = describe_exception(error)
        for number, is_replaceable in handover.waiting_sources(self._plain):
            try:
                self._listed(handover).take(number, handover, is_replaceable & self._takes_threads)
            except Exception as error:
                self._failure = self._failure or describe_exception(error)
        status = self._plain.wait()
        if status > 0 and self._sources and self._sources.handed and self._line.is_final:
            status = self._sources.link_as_clang(self._alone, status)
        is_pending = analyses and (self._sources or not handover.is_attached)
        if is_pending and not (status or self._failure):
            try:
                self._listed().finish(handover.idle)
            except Exception as error:
                self._failure = describe_exception(error)
        if not (status or self._failure) and has_link_step:
            try:
                self._listed().link_whole_program()
            except Exception as error:
                cause = describe_exception(error)
                process.say(f"{self._program}: note: calls between files stay serial: {cause}")
        if self._sources:
            self._sources.write_output()
        if not status:
            self._conclude()
            if has_link_step or (self._options.parallelize and "-E" not in self._line.driver):
                decisions = self._sources and self._sources.linked
                journalling.enter(self._command[0], self._options, self._line, decisions or ())
        return status

    def close(self) -> None:
        if self._plain:
            self._plain.stop()
        if self._sources:
            self._sources.close()

    def _has_link_step(self) -> bool:
        line = self._line
        is_reported = self._options.report and not (line.has_one_file and line.sources)
        return bool(is_reported and line.is_final) or self._copies or names_waiting_loops(line)

    def _record_settings(self) -> list[str]:
        if not self._records:
            return []
        settings = ["record", *["forced"] * (self._options.policy == "all")]
        return settings + ([f"copies={self._listed().copies}"] if self._copies else [])

    def _log_link(self) -> dict[str, str]:
        from irgraph.driver.link_log import LinkLog

        self._link_log = LinkLog(self._options.words)
        return self._link_log.variables

    def _listed(self, handover: Handover | None = None) -> Sources:
        if not self._sources:
            self._sources = _sources_class()(self._program, self._command, self._options)
            log = self._link_log.read() if self._link_log and not handover else b""
            self._sources.list_jobs(self._line, handover.only_job() if handover else (), log)
        return self._sources

    def _conclude(self) -> None:
        if self._failure or (self._sources and self._sources.may_pass):
            from irgraph.driver import ccache

            if ccache.withhold_output(self._options):
                return
        if self._failure:
            process.say(f"{self._program}: note: building without threads: {self._failure}")
        elif self._sources:
            self._sources.emit_diagnostics()

    def _leave_to_clang(self, cause: str) -> int:
        """For want of files or processes."""
        from irgraph.driver import ccache

        self.close()
        if ccache.withhold_output(self._options):
            return 0
        process.say(f"{self._program}: note: building without threads: {cause}")
        if not self._sources or self._sources.input is None:
            process.become(self._alone)
        reader, writer = os.pipe()
        self._plain = process.Child(self._alone, {0: reader})
        os.close(reader)
        with os.fdopen(writer, "wb") as pipe:
            pipe.write(self._sources.input)
        return self._plain.wait()


def _sources_class() -> type[Sources]:
    from irgraph.support.imports import LeanImports

    with LeanImports():
        from irgraph.driver.sources import Sources
    return Sources


def _makes_records(options: Options, line: LinkLine) -> bool:
    # A record must not take an object past a limit that clang's would have kept.
    is_limited = 0 <= resource.getrlimit(resource.RLIMIT_FSIZE)[0] < _LARGEST_OBJECT
    return options.parallelize and not line.has_one_file and not is_limited


def _must_list_first(options: Options) -> bool:
    """Whether the command has options to check, or may use standard input or output."""
    lacks_profile = options.observed and not options.profile_use
    streams = (it in ("-", "-o-") or it.endswith(("=-", "/dev/stdout")) for it in options.words)
    return bool(options.report and not options.only_describes) or lacks_profile or any(streams)
