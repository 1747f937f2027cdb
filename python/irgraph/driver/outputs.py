"""Puts threaded code in place of clang's, after a command that could not be handed it."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from irgraph.compiler.source import Source, finish, start
from irgraph.invocation.jobs import Job
from irgraph.invocation.linker import with_map_file
from irgraph.invocation.response_files import named_descriptor
from irgraph.support.errors import IrgraphError, describe_exception

STANDARD_OUTPUT = ("-", "/dev/stdout")


def captured_stdout(scratch: Path) -> Path:
    """Stands in for standard output until it is known which code goes there."""
    return scratch / "stdout"


def product_of(job: Job, folder: Path) -> Path:
    """Where our own run of a job writes. `folder` is a new one in the scratch folder."""
    output = Path(job.output or "code")
    # A linker may write its output's name into it, as under --default-symver.
    return output if output.parent == folder.parent else folder / "output" / output.name


def replace_outputs(threaded: Sequence[Source], scratch: Path) -> dict[int, str]:
    """Install these sources' products, and redo the jobs that follow from them.

    Where a step fails, clang's output stays. Return the cause for each source that this befell.
    """
    failures: dict[int, str] = {}
    compiled = {source.job: source for source in threaded}
    # For each threaded file in the scratch folder, under its name in the jobs: the sources in it.
    changed: dict[str, set[int]] = {}
    for number, job in enumerate(threaded[0].jobs):
        if job in compiled:
            sources, product = {compiled[job].number}, compiled[job].product
        else:
            sources = {each for word in job.words for each in changed.get(word, ())}
            product = product_of(job, scratch / f"job-{number}")
        if not sources or job.output is None:
            continue
        try:
            if job not in compiled:
                replace_output(threaded[0].jobs, job, product, scratch, {})
            elif product != Path(job.output):
                _install(product, job.output, scratch)
            changed[job.output] = sources
        except Exception as error:
            product.unlink(missing_ok=True)
            failures |= dict.fromkeys(sources, describe_exception(error))
    return failures


@contextmanager
def removed_if_stopped(jobs: Sequence[Job]) -> Iterator[None]:
    """Otherwise a build tool would take clang's output for the finished one."""
    try:
        yield
    except KeyboardInterrupt:
        for output in (Path(job.output) for job in jobs if job.output):
            if output.is_file() and not output.is_symlink() and str(output) != "-":
                output.unlink()
        raise


def remake_inputs(jobs: Sequence[Job], job: Job, scratch: Path) -> None:
    """Run again those of the jobs whose temporary files this one reads, where they are gone."""
    for earlier in jobs:
        made = Path(earlier.output or "")
        is_read = any(str(made) in word for word in job.words)  # as in `--image=file=NAME,...`
        if made.parent == scratch and is_read and not made.exists() and earlier != job:
            _redo(jobs, earlier, made, scratch)


def replace_output(
    jobs: Sequence[Job], job: Job, product: Path, scratch: Path, originals: Mapping[str, str]
) -> None:
    """Redo a job, and install its product. A link map names the `originals` of substitutes."""
    assert job.output
    draft = scratch / "link.map"
    words, link_map = with_map_file(job.words, draft)
    _redo(jobs, Job(words), product, scratch)
    if product != Path(job.output):
        _install(product, job.output, scratch)
    if link_map and link_map.is_file() and not link_map.is_symlink():
        text = draft.read_bytes()
        # clang's own temporary objects lie in the folder around ours.
        names = {**originals, str(product): job.output, str(scratch): str(scratch.parent)}
        for ours, theirs in names.items():
            text = text.replace(os.fsencode(ours), os.fsencode(theirs))
        link_map.write_bytes(text)


def _redo(jobs: Sequence[Job], job: Job, product: Path, scratch: Path) -> None:
    """Run a job of the plain build again, with another output."""
    remake_inputs(jobs, job, scratch)
    # The plain link has written that file, with the right target.
    job = job.without(pairs=["--dependency-file"], prefixes=("--dependency-file=",))
    product.parent.mkdir(parents=True, exist_ok=True)
    finish(start(job.with_value("-o", str(product))), Path(job.words[0]).name)


def _install(product: Path, output: str, scratch: Path) -> None:
    target = captured_stdout(scratch) if output in STANDARD_OUTPUT else Path(output)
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
