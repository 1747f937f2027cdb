"""One `pcc -fml-parallelize` command.

The user's command starts first, as plain clang: its messages, side files and exit status are the
command's, and its outputs stay wherever anything of ours fails. The rest runs beside it, and is
imported only once a source turns out to have a loop for it.
"""

from __future__ import annotations

import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from irgraph.driver.linking import names_threaded_code, with_runtime
from irgraph.driver.plain import STANDARD_OUTPUT, captured_stdout, plain_build, start_as_given
from irgraph.invocation.arguments import expand_response_files
from irgraph.invocation.options import Options
from irgraph.support import jobserver, process
from irgraph.support.errors import IrgraphError, describe_exception

if TYPE_CHECKING:
    from subprocess import Popen

    from irgraph.compiler.listener import Listener
    from irgraph.compiler.planning import Outcome
    from irgraph.invocation.jobs import Job

_FEWEST_FILES = 16
_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")
_SIGNS_OF_WORK = (re.compile(rb"for\s*\("), re.compile(rb"double|float"))
_PLANNER = (
    *("invocation.jobs", "facts.guards", "facts.verdicts", "facts.sites", "report.records"),
    *("compiler.planning", "driver.rebuild", "_native", "legality.judging"),
)


def build(program: str, clang: str, options: Options) -> int:
    """Build as clang does, with threads where they are legal and pay.

    Return the exit status, which is negative for a signal.
    """
    command = (clang, *options.clang_arguments)
    if options.offload:
        from irgraph.invocation.offload_flags import clang_arguments

        command = (clang, *clang_arguments(options.clang_arguments))
    if options.machine or options.weights:
        from irgraph.compiler.ranking import check_ranker_files

        check_ranker_files(options)
    outcomes: list[Outcome] = []
    notes: list[str] = []
    compiles: list[Job] = []
    failure = text = None
    with ExitStack() as stack:
        try:
            scratch = stack.enter_context(_scratch_folder(program))
            jobs = _start_listing(command, scratch)() if _must_list_first(options) else ()
            compiles = [job for job in jobs if job.is_compile]
            _check_options(options, jobs)
            capture = bool(compiles) and any(job.output in STANDARD_OUTPUT for job in jobs)
            _check_limits(capture=capture)
            stdin = scratch / "stdin" if any(job.source == "-" for job in compiles) else None
            if stdin:
                text = sys.stdin.buffer.read()
                stdin.write_bytes(text)
            started = plain_build(command, options, scratch, stdin, capture=capture)
            plain, listener = stack.enter_context(started)
        except OSError as error:
            stack.close()
            return _build_alone(program, command, error.strerror or str(error), text)

        if not listener.finds_nothing(_likely_modules(options)) and not plain.poll():
            try:
                with _sharing_cores_with(plain):
                    compiles, outcomes, notes = _thread(
                        command, options, scratch, jobs, stdin, plain, listener
                    )
            except Exception as error:  # as under a tight limit on memory or open files
                failure = describe_exception(error)
        status = plain.wait()
        output = captured_stdout(scratch).read_bytes() if capture else b""
    if output:
        process.write_output(output)
    if status:
        return status
    if failure or any(outcome.may_pass for outcome in outcomes):
        from irgraph.driver import ccache

        if ccache.withhold_output(command):
            return 0
    if failure:
        process.say(f"{program}: note: building without threads: {failure}")
    elif outcomes:
        from irgraph.driver.diagnostics import emit_diagnostics

        emit_diagnostics(program, options, compiles, outcomes, notes)
    return 0


def _thread(
    command: tuple[str, ...],
    options: Options,
    scratch: Path,
    jobs: tuple[Job, ...],
    stdin: Path | None,
    plain: Popen[bytes],
    listener: Listener,
) -> tuple[list[Job], list[Outcome], list[str]]:
    """Plan each source and replace clang's outputs. Return the compiles, outcomes and notes."""
    listing = None if jobs else _start_listing(command, scratch)
    from irgraph.compiler.planning import plan_source
    from irgraph.compiler.session import Session
    from irgraph.driver.rebuild import rebuild

    session = Session(command, options, scratch, listing() if listing else jobs, stdin)
    if options.offload:
        session = session.without_idle_device()
    with _removed_if_stopped(session.jobs, plain):
        outcomes = [
            plan_source(session, index, job, listener)
            for index, job in enumerate(session.compiles)
            if not plain.poll()
        ]
        notes = [note for outcome in outcomes for note in outcome.notes]
        if not plain.poll() and any(outcome.overlay for outcome in outcomes):
            outcomes = rebuild(session, outcomes, plain)
    return session.compiles, outcomes, notes


def _check_options(options: Options, jobs: Sequence[Job]) -> None:
    if not any(job.is_compile for job in jobs):
        return
    if options.observed and not options.profile_use:
        raise IrgraphError(
            "'-fml-parallelize=observed' needs a profile: build with -fml-profile-generate=DIR,"
            " run the program, and then add -fml-profile-use=DIR"
        )
    if options.report:
        from irgraph.driver.reporting import check_report_path

        check_report_path(options.report, jobs)


def _check_limits(*, capture: bool) -> None:
    """clang must not fail for the pipe that we hand it, or the file that gathers its output."""
    if resource.getrlimit(resource.RLIMIT_NOFILE)[0] < _FEWEST_FILES:
        raise OSError(f"fewer than {_FEWEST_FILES} files may be open")
    if capture and resource.getrlimit(resource.RLIMIT_FSIZE)[0] != resource.RLIM_INFINITY:
        raise OSError("the code goes to standard output, under a limit on file size")


def _build_alone(program: str, command: Sequence[str], cause: str, text: bytes | None) -> int:
    """Leave the build to clang, for want of files or processes. `text` was read from its input."""
    from irgraph.driver import ccache

    if ccache.withhold_output(command):
        return 0
    words = with_runtime(command) if names_threaded_code(command[1:]) else command
    process.say(f"{program}: note: building without threads: {cause}")
    if text is None:
        process.become(words)
    with start_as_given(words, stdin=subprocess.PIPE) as clang:
        clang.communicate(text)
    return clang.returncode


@contextmanager
def _sharing_cores_with(plain: Popen[bytes]) -> Iterator[None]:
    """Hold a token of make's while the plain build still runs, or else wait for that to end."""
    with ExitStack() as token:
        if not token.enter_context(jobserver.spare_cores(1)):
            plain.wait()

        def return_if_done(*_: object) -> None:
            if plain.poll() is not None:
                token.close()

        signal.signal(signal.SIGCHLD, return_if_done)
        token.callback(signal.signal, signal.SIGCHLD, signal.SIG_DFL)
        return_if_done()
        yield


def _must_list_first(options: Options) -> bool:
    """Whether the command has options to check, or may use standard input or output."""
    lacks_profile = options.observed and not options.profile_use
    return (
        bool(options.report)
        or lacks_profile
        or any(
            word in ("-", "-o-") or word.endswith(("=-", "/dev/stdout"))
            for word in expand_response_files(options.clang_arguments)
        )
    )


def _likely_modules(options: Options) -> Sequence[str]:
    """What to import while clang parses, in short steps, if a source seems to have a loop."""
    if jobserver.address():  # no core is idle
        return ()
    sources = (Path(word) for word in options.clang_arguments if word.endswith(_SOURCE_SUFFIXES))
    with suppress(OSError):
        texts = (source.read_bytes() for source in sources if source.is_file())
        if any(all(sign.search(text) for sign in _SIGNS_OF_WORK) for text in texts):
            return [f"irgraph.{name}" for name in _PLANNER]
    return ()


def _start_listing(command: Sequence[str], scratch: Path) -> Callable[[], tuple[Job, ...]]:
    from irgraph.invocation.jobs import start_listing

    return start_listing(with_runtime(command), scratch)


@contextmanager
def _scratch_folder(program: str) -> Iterator[Path]:
    try:
        tempfile.gettempdir()
    except OSError:
        raise OSError("there is no usable temporary folder") from None
    if os.environ.get("PCC_DEBUG"):
        kept = tempfile.mkdtemp(prefix="pcc-")
        process.say(f"{program}: note: intermediate files stay in {kept}")
        yield Path(kept)
    else:
        # After a failed command, the plugin may still be writing.
        with tempfile.TemporaryDirectory(prefix="pcc-", ignore_cleanup_errors=True) as folder:
            yield Path(folder)


@contextmanager
def _removed_if_stopped(jobs: Sequence[Job], plain: Popen[bytes]) -> Iterator[None]:
    """Otherwise a build tool would take clang's output for the finished one."""
    try:
        yield
    except KeyboardInterrupt:
        plain.terminate()
        for output in (Path(job.output) for job in jobs if job.output and not plain.wait()):
            if output.is_file() and not output.is_symlink() and str(output) != "-":
                output.unlink()
        raise
