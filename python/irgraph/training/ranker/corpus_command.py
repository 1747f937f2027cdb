"""`irgraph corpus` for the ranker: time every legal plan of generated nests, or of a build's."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import contextmanager
from pathlib import Path

from rich.progress import track

from irgraph.invocation.offload_flags import split_device_flags
from irgraph.support.errors import IrgraphError
from irgraph.tools.project.compilation import recorded_compilations
from irgraph.tools.project.workers import local_workers
from irgraph.training.ranker.corpus import TIMES, Step, build_step, step_folder, time_step
from irgraph.training.ranker.dataset import KEPT_FLAG, read_samples, write_samples
from irgraph.training.ranker.generated import NESTS_PER_FILE, Generated
from irgraph.training.ranker.generator.nests import generate

_SCALE_FOR_DEVICE = 40  # smaller nests never repay their copies
_SECONDS_TO_CONNECT = 10


def generated_steps(seed: int, count: int, flags: Sequence[str]) -> list[Step]:
    host, device = split_device_flags(flags)
    if refused := [flag for flag in host if not KEPT_FLAG.fullmatch(flag)]:
        raise IrgraphError(f"generated nests cannot be built with {refused[0]}")
    nests = tuple(generate(seed, count, _SCALE_FOR_DEVICE if device else 1))
    files = (nests[at : at + NESTS_PER_FILE] for at in range(0, count, NESTS_PER_FILE))
    return [Generated(each, ("-O2", *host), tuple(device)) for each in files]


def program_steps(
    build_folder: Path, link_flags: Sequence[str], arguments: str, most: int, work: Path
) -> list[Step]:
    from irgraph.training.ranker.programs import Running, programs_of

    try:
        words = shlex.split(arguments)
    except ValueError as error:
        raise IrgraphError(f"cannot split --run-with into words: {error}") from error
    files = [(each.source, each.flags) for each in recorded_compilations(build_folder)]
    running = Running(tuple(link_flags), tuple(words), build_folder.absolute(), most)
    return list(programs_of(files, running, work))


def make_corpus(
    output: Path, steps: Sequence[Step], work: Path, cluster: str | None, *, build_only: bool
) -> None:
    """Every worker must see `work` under that name. The timings need an idle machine."""
    work.mkdir(parents=True, exist_ok=True)
    folders = {step_folder(work, step): step for step in steps}
    with workers(cluster) as executor:
        unbuilt = {it: step for it, step in folders.items() if not it.exists()}
        _run(executor, build_step, unbuilt, "Compiling")
        if build_only:
            print(f"compiled into {work}; run again without --build-only to time the plans")
            return
        untimed = {it: step for it, step in folders.items() if not (it / TIMES).exists()}
        _run(executor, time_step, untimed, "Timing")
    samples = [each for folder in folders for each in read_samples(folder / TIMES) if each.nests]
    write_samples(output, samples, {})
    count = sum(len(sample.nests) for sample in samples)
    print(f"wrote {count} timed nests to {output}; {work} can now go")


def _run(
    executor: Executor, task: Callable[[Step, Path], None], steps: Mapping[Path, Step], title: str
) -> None:
    finished = as_completed([executor.submit(task, step, it) for it, step in steps.items()])
    # A bar that redraws itself would take a core from the timings.
    for future in track(finished, title, total=len(steps), auto_refresh=False):
        future.result()


@contextmanager
def workers(cluster: str | None) -> Iterator[Executor]:
    """`cluster` is the address of a Dask scheduler. Tasks that have not begun are dropped."""
    if cluster is None:
        with local_workers() as pool:
            yield pool
        return
    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise IrgraphError(f"--cluster needs {error.name}; install irgraph[cluster]") from error
    try:
        client = Client(cluster, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise IrgraphError(f"cannot reach the Dask scheduler {cluster}: {error}") from error
    with client:
        yield client.get_executor(pure=False)
