"""One `pcc -fml-parallelize` command.

The user's command runs first, as plain clang: its messages, side files and exit status are the
command's, and its outputs stay wherever anything of ours fails. The analysis runs beside it.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from irgraph.driver.jobs import Job, list_jobs
from irgraph.driver.linking import names_threaded_code, with_runtime
from irgraph.driver.options import Options
from irgraph.driver.planning import Outcome, plan_source
from irgraph.driver.rebuild import STANDARD_OUTPUT, captured_stdout, rebuild
from irgraph.driver.session import Session
from irgraph.errors import IrgraphError
from irgraph.report.document import write_report
from irgraph.report.remarks import remark


def build(program: str, clang: str, options: Options) -> int:
    """Build as clang does, with threads where they are legal and pay. Return the exit status."""
    with _scratch_folder(program) as scratch:
        session = Session((clang, *options.clang_arguments), options, scratch)
        jobs = list_jobs(session.command, session.scratch)
        compiles = [job for job in jobs if job.is_compile]
        if options.report and compiles:
            _check_report_path(options.report, jobs)
        if any(job.source == "-" for job in compiles):
            stdin = session.scratch / "stdin"
            stdin.write_bytes(sys.stdin.buffer.read())
            session = replace(session, stdin=stdin)

        with _plain_build(session, jobs if compiles else ()) as plain:
            outcomes = [
                plan_source(session, index, job)
                for index, job in enumerate(compiles)
                if not plain.poll()
            ]
            status = plain.wait()
        if status == 0 and any(outcome.overlay for outcome in outcomes):
            outcomes = rebuild(session, jobs, outcomes)
        if captured_stdout(session).exists():
            sys.stdout.buffer.write(captured_stdout(session).read_bytes())
    if status == 0 and compiles:
        _tell(program, options, compiles, outcomes)
    return status if status >= 0 else 128 - status


@contextmanager
def _scratch_folder(program: str) -> Iterator[Path]:
    if os.environ.get("PCC_DEBUG"):
        kept = tempfile.mkdtemp(prefix="pcc-")
        print(f"{program}: note: intermediate files stay in {kept}", file=sys.stderr)
        yield Path(kept)
    else:
        with tempfile.TemporaryDirectory(prefix="pcc-") as folder:
            yield Path(folder)


@contextmanager
def _plain_build(session: Session, jobs: Sequence[Job]) -> Iterator["subprocess.Popen[bytes]"]:
    command = list(session.command)
    if names_threaded_code(session.options.clang_arguments):
        command = with_runtime(command)
    with ExitStack() as stack:
        stdin = stack.enter_context(session.stdin.open("rb")) if session.stdin else None
        stdout = None
        if any(job.output in STANDARD_OUTPUT for job in jobs):
            stdout = stack.enter_context(captured_stdout(session).open("wb"))
        # Inherited descriptors stay open: make's job server and `<(...)` arguments are among them.
        process = subprocess.Popen(command, stdin=stdin, stdout=stdout, close_fds=False)
        stack.enter_context(process)
        stack.callback(process.terminate)
        yield process


def _check_report_path(report: Path, jobs: Sequence[Job]) -> None:
    if report.is_dir() or not report.parent.is_dir():
        problem = "it is a folder" if report.is_dir() else f"there is no folder {report.parent}"
        raise IrgraphError(f"cannot write the report to {report}: {problem}")
    used = {job.source for job in jobs if job.is_compile} | {job.output or "" for job in jobs}
    if not report.is_char_device() and report.resolve() in {Path(name).resolve() for name in used}:
        raise IrgraphError(f"the report would overwrite {report}, which this command uses")


def _tell(
    program: str, options: Options, compiles: Sequence[Job], outcomes: Sequence[Outcome]
) -> None:
    lines = []
    for job, outcome in zip(compiles, outcomes, strict=True):
        if outcome.complaint and options.parallelize:
            name = "<stdin>" if job.source == "-" else job.source
            lines.append(f"{program}: note: {name} is built without threads: {outcome.complaint}")
        for record in outcome.records:
            if options.remark_serial if record.decision == "serial" else options.remark_threaded:
                lines.append(remark(record))
    sys.stderr.buffer.write(b"".join(os.fsencode(line) + b"\n" for line in lines))
    if options.report:
        write_report(options.report, [record for outcome in outcomes for record in outcome.records])
