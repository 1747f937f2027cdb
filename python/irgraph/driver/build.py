"""One `pcc -fml-parallelize` command.

The user's command runs as plain clang: its messages, side files and exit status are the command's,
and its code stays wherever anything of ours fails. The compiler is imported only once a source
turns out to have a loop for it.
"""

from __future__ import annotations

import resource
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from irgraph.driver.handover import Handover
from irgraph.driver.link_line import LinkLine
from irgraph.driver.linking import names_threaded_code, with_runtime
from irgraph.invocation.options import Options
from irgraph.support import process
from irgraph.support.errors import describe_exception

if TYPE_CHECKING:
    from irgraph.driver.sources import Sources

_FEWEST_FILES = 24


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
    needs_runtime = names_threaded_code(line)
    links_runtime = needs_runtime or line.is_ordinary_build
    linked = with_runtime(command, line) if links_runtime else list(command)
    alone = linked if needs_runtime else command

    with ExitStack() as stack:
        sources = failure = None

        def open_sources() -> Sources:
            from irgraph.driver.sources import Sources

            return sources or Sources(program, command, options, line, stack)

        try:
            if resource.getrlimit(resource.RLIMIT_NOFILE)[0] < _FEWEST_FILES:
                raise OSError(f"fewer than {_FEWEST_FILES} files may be open")
            stdin = stdout = None
            if _must_list_first(options):
                sources = open_sources()
                sources.check_options()
                stdin, stdout = sources.open_streams()
            handover = Handover()
            attached = handover.attach(linked, options)
            plain = stack.enter_context(process.start_as_given(attached, stdin, stdout))
            stack.callback(plain.terminate)
        except OSError as error:
            text = sources.input if sources else None
            stack.close()
            return _build_alone(program, alone, options, error.strerror or str(error), text)

        for findings in handover.findings():
            try:
                sources = open_sources()
                sources.take(findings, handover if links_runtime or not line.is_final else None)
            except Exception as error:  # as under a tight limit on memory or open files
                failure = describe_exception(error)
        status = plain.wait()
        if status > 0 and sources and sources.handed and line.is_final:
            status = sources.link_as_clang(alone, status)
        if not (status or failure) and (sources or not handover.is_attached):
            try:
                sources = open_sources()
                sources.finish(handover.idle)
            except Exception as error:
                failure = describe_exception(error)
        if sources:
            sources.write_output()
        if not status and (failure or (sources and sources.may_pass)):
            from irgraph.driver import ccache

            if ccache.withhold_output(options):
                return 0
        if failure and not status:
            process.say(f"{program}: note: building without threads: {failure}")
        elif sources and not status:
            sources.emit_diagnostics()
    return status


def _must_list_first(options: Options) -> bool:
    """Whether the command has options to check, or may use standard input or output."""
    lacks_profile = options.observed and not options.profile_use
    streams = (
        word in ("-", "-o-") or word.endswith(("=-", "/dev/stdout")) for word in options.words
    )
    return bool(options.report) or lacks_profile or any(streams)


def _build_alone(
    program: str, command: Sequence[str], options: Options, cause: str, text: bytes | None
) -> int:
    """Leave the build to clang, for want of files or processes. `text` was read from its input."""
    from irgraph.driver import ccache

    if ccache.withhold_output(options):
        return 0
    process.say(f"{program}: note: building without threads: {cause}")
    if text is None:
        process.become(command)
    with process.start_as_given(command, subprocess.PIPE) as clang:
        clang.communicate(text)
    return clang.returncode
