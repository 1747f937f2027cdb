"""Builds every plan of a unit's nests through pcc's own rewriter, and times them."""

import json
import statistics
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from pathlib import Path

from irgraph import toolchain
from irgraph.analysis.frontend import Analysis
from irgraph.errors import IrgraphError
from irgraph.plan.candidates import Candidate
from irgraph.plan.choose import settle
from irgraph.rewrite.overlay import write_overlay
from irgraph.rewrite.runtime import link_arguments
from irgraph.training.dataset import SCHEDULES, Level, Sample, write_whole
from irgraph.training.generator.draft import ELEMENTS
from irgraph.training.generator.nests import Nest
from irgraph.training.units import FLAGS, HARNESS, analyse_nests

_PROGRAM = "timer"
_LINES = "lines.json"
_WARM_UP_REQUESTS = 6


def is_built(folder: Path) -> bool:
    return (folder / _LINES).exists()


def build_unit(nests: Sequence[Nest], folder: Path) -> None:
    """Leave in `folder` one program with each nest serial, and under each level and schedule."""
    folder.mkdir(exist_ok=True)
    source = folder / "nests.c"
    analysis, levels = analyse_nests(source, [(nest.name, nest.source) for nest in nests])
    objects = {"serial": _compile(analysis, source, "serial", (1 << len(nests)) - 1, {})}
    for depth in range(max(len(nest.contests) for nest in levels)):
        deep = {n: nest.contests[depth] for n, nest in enumerate(levels) if nest.contests[depth:]}
        sites = [contest.loop.site.id for level in deep.values() for contest in level]
        for schedule in SCHEDULES:
            name, wanted = f"{schedule}{depth}", sum(1 << number for number in deep)
            objects[name] = _compile(analysis, source, name, wanted, dict.fromkeys(sites, schedule))
    table = folder / "builds.c"
    table.write_text(
        '#include "nest.h"\n'
        f"extern const nest_function {', '.join(f'{name}[]' for name in objects)};\n"
        f"const nest_function *const builds[] = {{{', '.join(objects)}, 0}};\n"
    )
    inputs = [HARNESS / "timer.c", HARNESS / "never_pause.c", table, *objects.values()]
    libraries = ["-Wl,--wrap=__pcc_book", "-lm", *link_arguments()]
    headers = toolchain.library("pcc_region.h").parent
    _clang(["-fopenmp", f"-I{headers}", *inputs, *libraries, "-o", folder / _PROGRAM])
    write_whole(folder / _LINES, json.dumps([nest.lines for nest in levels]).encode())


def time_unit(nests: Sequence[Nest], folder: Path) -> list[Sample]:
    """Run what `build_unit` left. Nests with no plan but serial are left out."""
    lines = json.loads((folder / _LINES).read_bytes())
    timed = [(number, nest) for number, nest in enumerate(nests) if lines[number]]
    requests = [request for number, nest in timed for request in timer_requests(number, nest)]
    # The first regions also start the threads, so their times are thrown away.
    warm_up = requests[:_WARM_UP_REQUESTS]
    program, text = folder.absolute() / _PROGRAM, "".join(warm_up + requests)
    done = subprocess.run([program], input=text, capture_output=True, text=True, check=False)
    if done.returncode:
        raise IrgraphError(f"{program} ended with status {done.returncode}: {done.stderr.strip()}")
    answers = iter(done.stdout.splitlines()[len(warm_up) :])
    return [
        _sample(nest, lines[number], [next(answers) for _ in nest.sizes]) for number, nest in timed
    ]


def timer_requests(number: int, nest: Nest) -> list[str]:
    """The timer's line of input for each size of the nest with that place in its unit."""
    own = (number, list(ELEMENTS).index(nest.element), nest.skew)
    return [" ".join(map(str, own + astuple(size))) + "\n" for size in nest.sizes]


def _sample(nest: Nest, lines: Sequence[Sequence[int]], answers: Sequence[str]) -> Sample:
    if "differs" in answers:
        raise IrgraphError(f"threads changed the result of this nest, a bug in pcc:\n{nest.source}")
    by_size = [map(_median_microseconds, answer.split()) for answer in answers]
    serial, *threaded = zip(*by_size, strict=True)
    levels = tuple(
        Level(tuple(level), static, dynamic)
        for level, static, dynamic in zip(lines, threaded[::2], threaded[1::2], strict=True)
    )
    sizes = tuple((size.n, size.m, size.k) for size in nest.sizes)
    return Sample(nest.name, nest.family, nest.source, sizes, serial, levels)


def _median_microseconds(rounds: str) -> float:
    return float(f"{1e6 * statistics.median(map(float, rounds.split(','))):.4g}")


def _compile(
    analysis: Analysis, source: Path, name: str, wanted: int, picks: Mapping[int, Candidate]
) -> Path:
    product = source.with_name(f"{name}.o")
    # Otherwise where a loop happens to land changes its speed by more than most plans do.
    aligned = ("-falign-functions=64", "-falign-loops=64")
    with tempfile.TemporaryDirectory(dir=source.parent) as folder:
        choices = settle(analysis.loops, picks)
        overlay = write_overlay(analysis.unit, choices, Path(folder)) if picks else ()
        defines = (f"-DBUILD={name}", f"-DWANTED={wanted}ULL")
        _clang([*defines, *aligned, *overlay, "-c", source, "-o", product])
    return product


def _clang(arguments: Sequence[str | Path]) -> None:
    command = [toolchain.clang(), *FLAGS, "-w", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise IrgraphError(f"cannot build the generated nests:\n{done.stderr.strip()}")
