"""Builds the threaded outputs in the scratch folder, then puts them in place of clang's."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from irgraph.compiler.planning import Outcome
from irgraph.compiler.same_bits import compile_with_same_bits
from irgraph.compiler.session import Session
from irgraph.driver.plain import STANDARD_OUTPUT, captured_stdout
from irgraph.invocation.arguments import named_descriptor
from irgraph.invocation.jobs import Job
from irgraph.support.errors import IrgraphError, describe_exception

_RECORDED_COMMAND_LINES = ("-dwarf-debug-flags", "-record-command-line")


def rebuild(
    session: Session, outcomes: Sequence[Outcome], plain: "subprocess.Popen[bytes]"
) -> list[Outcome]:
    """Compile each planned source again and redo what follows from it. Return what came of each.

    Nothing outside the scratch folder is written until the `plain` build has succeeded. Where a
    step fails, clang's output stays.
    """
    jobs, compiles = session.jobs, session.compiles
    results = list(outcomes)
    # For each threaded file in the scratch folder, under its name in `jobs`: the sources in it.
    changed: dict[str, set[int]] = {}
    for number, job in enumerate(jobs):
        if job.is_compile:
            index = compiles.index(job)
            sources = {index} if outcomes[index].overlay else set()
        else:
            sources = {index for word in job.words for index in changed.get(word, ())}
        if not sources or job.output is None:
            continue
        if plain.wait() if job.describes_its_code or not job.is_compile else plain.poll():
            break
        passes_on = Path(job.output).parent == session.scratch
        # A linker may write its output's name into it, as under --default-symver.
        own = session.scratch / f"product-{number}" / Path(job.output).name
        product = Path(job.output) if passes_on else own
        try:
            product.parent.mkdir(exist_ok=True)
            if job.is_compile:
                run = partial(_compile_threaded, session, index, job, product)
                results[index] = compile_with_same_bits(session, index, job, outcomes[index], run)
                if not results[index].overlay:
                    product.unlink()
                    continue
            else:
                _redo(session, job, jobs, product)
            if not passes_on and plain.wait() == 0:
                _install(session, product, job.output)
            changed[job.output] = sources
        except Exception as error:
            product.unlink(missing_ok=True)
            for source in sources:
                cause = describe_exception(error)
                results[source] = results[source].abandoned("internal-failure", cause)
    return results


def _compile_threaded(
    session: Session, index: int, plain: Job, product: Path, overlay: Sequence[str]
) -> None:
    hide_scratch = [
        word
        for kind in ("debug", "macro")
        for word in ("-Xclang", f"-f{kind}-prefix-map={session.scratch}=pcc")
    ]
    job = session.compile_job(index, [*overlay, *hide_scratch, "-w"])
    # The user has had these remarks, and asking for them puts source positions into regions.
    remarks = {word for word in plain.words if word.startswith("-R")}
    job = Job(tuple(word for word in job.words if word not in remarks))
    for option in _RECORDED_COMMAND_LINES:
        job = job.with_value(option, plain.value(option) or "")
    session.run(job.with_value("-o", str(product)), "the threaded compile")


def _redo(session: Session, job: Job, jobs: Sequence[Job], product: Path) -> None:
    """Run a job of the plain build again, after those whose temporary files it reads."""
    for earlier in jobs[: jobs.index(job)]:
        made = Path(earlier.output or "")
        is_read = any(str(made) in word for word in job.words)  # as in `--image=file=NAME,...`
        if made.parent == session.scratch and is_read and not made.exists():
            _redo(session, earlier, jobs, made)
    # The plain link has written that file, with the right target.
    job = job.without(pairs=["--dependency-file"], prefixes=("--dependency-file=",))
    session.run(job.with_value("-o", str(product)), Path(job.words[0]).name)


def _install(session: Session, product: Path, output: str) -> None:
    target = captured_stdout(session.scratch) if output in STANDARD_OUTPUT else Path(output)
    if output == "/dev/null":
        return
    if not target.is_file():
        raise IrgraphError(f"{output} is not a regular file, so it can be written only once")
    # Where clang wrote through a link or a descriptor, or had to write in place, so do we.
    real = target.resolve()
    if named_descriptor(output) or real.stat().st_nlink > 1 or not os.access(real.parent, os.W_OK):
        shutil.copyfile(product, target)
        return
    with tempfile.TemporaryDirectory(prefix=".pcc-", dir=real.parent) as folder:
        draft = shutil.copyfile(product, Path(folder, "draft"))
        shutil.copymode(real, draft)
        draft.replace(real)
