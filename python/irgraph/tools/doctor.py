"""Checks the installation, and names the command that mends each fault."""

import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from irgraph.support import installation, toolchain
from irgraph.support.errors import IrgraphError
from irgraph.support.running import run_tool
from irgraph.tools.project.building import build_with_clang, build_with_pcc
from irgraph.tools.project.compilation import Compilation
from irgraph.tools.project.loop_stats import ON_REAL_THREADS, count_threaded

_MAJOR = installation.LLVM_MAJOR
_PROBE = """\
void fill(unsigned *cells, int count) {
  for (int i = 0; i < count; i++)
    cells[i] = 3u * i;
}
static unsigned cells[100000];
int main(void) {
  fill(cells, 100000);
  return cells[99999] != 299997u;
}
"""


@dataclass(frozen=True, slots=True)
class _Check:
    """`run` takes a folder that holds `probe.c`, and says what it found or raises."""

    name: str
    run: Callable[[Path], str]
    remedy: str
    needed_for: str | None = None  # None if pcc cannot do without it


def _clang(_folder: Path) -> str:
    from irgraph._native import LLVM_VERSION

    version = run_tool([toolchain.clang(), "-dumpversion"]).stdout.decode().strip()
    if version.split(".")[:2] != LLVM_VERSION.split(".")[:2]:
        raise IrgraphError(f"clang is {version}, but the plugins were built for {LLVM_VERSION}")
    return f"{version} at {toolchain.clang()}"


def _openmp(folder: Path) -> str:
    build_with_clang(Compilation(folder / "probe.c", ("-fopenmp",), ()), folder / "openmp")
    run_tool([folder / "openmp"])
    return "links and loads"


def _threading(folder: Path, *flags: str) -> str:
    probe = Compilation(folder / "probe.c", flags, ("-fml-policy=all",))
    (loop,) = build_with_pcc(probe, folder / "threaded")
    if loop.reason:
        raise IrgraphError(loop.reason.message)
    variables = {**os.environ, **ON_REAL_THREADS, "OMP_NUM_THREADS": "2"}
    said = run_tool([folder / "threaded"], env=variables).stderr
    if not count_threaded(said):
        raise IrgraphError(f"a threaded program got no threads: {said.decode(errors='replace')}")
    return "a threaded program builds and runs"


def _ranker(folder: Path) -> str:
    (loop,) = build_with_pcc(Compilation(folder / "probe.c", (), ()), folder / "ranked.o", ["-c"])
    if not loop.ranking:
        raise IrgraphError(loop.reason.message if loop.reason else "no plan was ranked")
    if loop.parallel_probability is None:
        raise IrgraphError("MV-GNN gave no probability")
    return f"ranks plans and loops with onnxruntime {metadata.version('onnxruntime')}"


def _command(_folder: Path) -> str:
    path = _on_path("pcc")
    if b"irgraph" not in Path(path).read_bytes():
        raise IrgraphError(f"{path} is another program, perhaps the Portable C Compiler")
    return path


def _libclang(_folder: Path) -> str:
    return str(toolchain.libclang())


def _training(_folder: Path) -> str:
    return ", ".join(f"{name} {metadata.version(name)}" for name in ("torch", "torch-geometric"))


def _on_path(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise IrgraphError(f"{name} is not on PATH")


_REINSTALL = "reinstall irgraph: pip install --force-reinstall --no-deps . in its source folder"
_CHECKS = (
    _Check("clang", _clang, f"apt-get install clang-{_MAJOR}, then {_REINSTALL}"),
    _Check("pcc", _threading, _REINSTALL),
    _Check("ranker", _ranker, _REINSTALL),
    _Check("PATH", _command, "activate the environment that holds irgraph", "running pcc by name"),
    _Check("OpenMP", _openmp, f"apt-get install libomp-{_MAJOR}-dev", "OpenMP of your own"),
    _Check(
        "ThreadSanitizer",
        lambda folder: _threading(folder, "-fsanitize=thread"),
        f"apt-get install libclang-rt-{_MAJOR}-dev",
        "irgraph verify",
    ),
    _Check("libclang", _libclang, f"apt-get install libclang-{_MAJOR}-dev", "irgraph tokenize"),
    _Check("Graphviz", lambda _: _on_path("dot"), "apt-get install graphviz", "SVG graphs"),
    _Check("training", _training, "pip install '.[train]' in the source folder", "irgraph train"),
)


def is_healthy() -> bool:
    """Prints a line for each check. A fault in an optional part is only a warning."""
    healthy = True
    with tempfile.TemporaryDirectory(prefix="irgraph-") as folder:
        Path(folder, "probe.c").write_text(_PROBE)
        for check in _CHECKS:
            try:
                print(f"ok       {check.name}: {check.run(Path(folder))}")
            except (IrgraphError, ImportError, OSError) as error:
                healthy &= check.needed_for is not None
                label = "warning" if check.needed_for else "FAILED"
                purpose = f"for {check.needed_for}" if check.needed_for else "to mend it"
                print(f"{label:8} {check.name}: {error}")
                if not (check.remedy.startswith("apt-get") and installation.is_conda()):
                    print(f"{'':8} {purpose}: {check.remedy}")
    return healthy
