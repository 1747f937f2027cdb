"""How many of HPCL's suggestions pass the screen, compile, and keep a program's output."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from random import Random

from irgraph.models.transformer.shape import Task
from irgraph.support import toolchain
from irgraph.support.errors import IrgraphError
from irgraph.support.running import run_tool
from irgraph.tools.suggest import screening
from irgraph.tools.suggest.answering import directives
from irgraph.tools.suggest.checking import first_error
from irgraph.tools.suggest.findings import analyse
from irgraph.tools.suggest.frameworks import mentioned, written_directives
from irgraph.tools.suggest.mpi.trial import trial
from irgraph.tools.suggest.openmp.advice import is_known_wrong
from irgraph.tools.suggest.suggestion import Framework, inserted
from irgraph.training.source.scoring.measures import Scores
from irgraph.training.source.stripping import Stripped
from irgraph.training.source.trees import Unit, units

# CUDA and SYCL need their makers' compilers.
_LINKING = {
    Framework.OPENMP: ["-fopenmp"],
    Framework.MPI: [],
    Framework.OPENCL: ["-lOpenCL"],
    Framework.TBB: ["-ltbb"],
}
_COLUMNS = ("files", "suggested", "kept", "compile", "programs", "same output")
_FILES = 20  # for each framework
_BUILD_LIMIT_S, _RUN_LIMIT_S = 120, 5


def score(data: Path, weights: Path | None) -> Scores:
    """On files of one framework that compile alone, with and without their directives."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    found = units([data])
    for unit in Random(1).sample(found, len(found)):
        used = mentioned(unit.text)
        if len(used) == 1 and used <= _LINKING.keys():
            (framework,) = used
            if counts[framework]["files"] < _FILES:
                counts[framework].update(_count(unit, framework, weights))
    rows = {name: {column: row[column] for column in _COLUMNS} for name, row in counts.items()}
    return Scores("Suggestions; and programs that get one, and whose own output repeats", rows)


def _count(unit: Unit, framework: Framework, weights: Path | None) -> dict[str, int]:
    original, path = unit.document(), unit.path
    document = Stripped(original, written_directives(original)).document
    if document is original or any(first_error(path, it.text, ()) for it in (original, document)):
        return {}
    suggested = list(directives(Task.DIRECTIVES, document, weights))
    kept = [it for it in suggested if it.framework is framework and screening.fits(document, it)]
    if any(map(screening.is_for_loop, kept)):
        findings = analyse(path, document.text, ())
        kept = [each for each in kept if not is_known_wrong(document, each, findings)]
    # Each is tried after those before it that compile, since it may need them.
    good = kept if not first_error(path, inserted(document.text, kept), ()) else []
    for each in kept[len(good) :]:
        good += [each] * (not first_error(path, inserted(document.text, [*good, each]), ()))
    counts = {"files": 1, "suggested": len(suggested), "kept": len(kept), "compile": len(good)}
    if good and b"main" in document.names:
        wanted = _output(unit, framework, unit.text)
        if wanted and wanted == _output(unit, framework, unit.text):
            same = wanted == _output(unit, framework, inserted(document.text, good))
            counts |= {"programs": 1, "same output": same}
    return counts


def _output(unit: Unit, framework: Framework, text: bytes) -> Sequence[bytes] | None:
    """The sorted lines, or None if the program does not build or does not finish."""
    if framework is Framework.MPI:
        result = trial(unit.path, text, (), _RUN_LIMIT_S)
        return [line for run in result.runs for line in run.lines] if result.finished else None
    with tempfile.TemporaryDirectory(prefix="irgraph-") as folder:
        source, program = Path(folder, f"main{unit.path.suffix}"), Path(folder, "main")
        source.write_bytes(text)
        libraries = toolchain.llvm_prefix() / "lib"
        build: list[str | Path] = [toolchain.clang(), *["--driver-mode=g++"] * unit.cxx, source]
        build += ["-o", program, "-lm"]
        build += ["-iquote", unit.path.parent.absolute(), f"-Wl,-rpath,{libraries}"]
        try:
            run = partial(run_tool, cwd=folder, input=b"")
            run([*build, *_LINKING[framework]], timeout=_BUILD_LIMIT_S)
            return sorted(run([program], timeout=_RUN_LIMIT_S).stdout.splitlines())
        except IrgraphError:
            return None
