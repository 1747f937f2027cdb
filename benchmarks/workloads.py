"""Time the whole applications that a manifest lists, interleaved, and compare their results.

    python benchmarks/workloads.py apps/manifest.toml --json times.json --chart speed.svg
    python benchmarks/workloads.py apps/manifest.toml --only clang,pcc --load solver

docs/internals/testing.md describes the manifest.
"""

import argparse
import shlex
import shutil
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from manifest import Compiler, Manifest, Workload, read_manifest
from measuring import (
    CommandFailed,
    Finished,
    Result,
    add_timing_options,
    execute,
    fill,
    named_command,
    other_work,
    prepare_all,
    time_all,
    totals,
)
from tables import Table, add_output_options


@dataclass(frozen=True, slots=True)
class Application:
    """One workload under one compiler."""

    manifest: Manifest
    workload: Workload
    compiler: Compiler
    exe: Path
    settings: argparse.Namespace

    def prepare(self) -> None:
        if self.compiler.command:
            if not self.workload.build:
                raise CommandFailed("the manifest gives it no `build` command")
            values = {"cc": self.compiler.command, "exe": shlex.quote(str(self.exe))}
            execute(fill(self.workload.build, values), self.settings, folder=self.manifest.folder)
        if not self.exe.is_file():
            raise CommandFailed(f"there is no {self.exe}")

    def run(self) -> tuple[bytes, float, float]:
        done, digest = self._run_in_fresh_folder({})
        return digest, done.seconds, done.megabytes

    def share_on_threads(self) -> float:
        """Keeping statistics takes time, so they come from a run of their own."""
        on_threads, whole = totals(self._run_in_fresh_folder({"PCC_STATS": "1"})[0].stderr)
        return min(on_threads / whole, 1) if whole else 0

    def _run_in_fresh_folder(self, variables: Mapping[str, str]) -> tuple[Finished, bytes]:
        workload, home = self.workload, self.manifest.folder
        places = {"folder": str(home)}
        environment = {key: fill(value, places) for key, value in self.manifest.environment.items()}
        with tempfile.TemporaryDirectory(prefix="workload-") as folder:
            try:
                if workload.inputs:
                    shutil.copytree(home / workload.inputs, folder, dirs_exist_ok=True)
                done = execute(
                    shlex.join([str(self.exe), *(fill(it, places) for it in workload.arguments)]),
                    self.settings,
                    folder=Path(folder),
                    environment={**environment, **variables},
                    statuses=workload.statuses,
                )
                files = [Path(folder, name).read_bytes() for name in workload.outputs]
            except OSError as error:
                raise CommandFailed(str(error)) from None
        parts = [workload.filtered(done.stdout), *files]
        if not any(parts):
            raise CommandFailed("it leaves no results to compare")
        return done, b"".join(sha256(part).digest() for part in parts)


def measure(manifest: Manifest, name: str, settings: argparse.Namespace) -> dict[str, Result]:
    workload, builds = manifest.workloads[name], {}
    with tempfile.TemporaryDirectory(prefix="workloads-") as scratch:
        for label, compiler in manifest.compilers.items():
            if label not in workload.without:
                exe = manifest.folder / (compiler.programs or tempfile.mkdtemp(dir=scratch)) / name
                builds[label] = Application(manifest, workload, compiler, exe, settings)
        results = {label: Result() for label in builds}
        prepare_all(builds, results)
        with other_work(settings.load):
            time_all(builds, results, settings)
            for label, result in results.items():
                if builds[label].compiler.stats and not result.fault:
                    try:
                        result.share = builds[label].share_on_threads()
                    except CommandFailed as error:
                        result.fault = f"with PCC_STATS=1, {error}"
    return results


def parse_arguments() -> tuple[argparse.Namespace, Manifest]:
    """The manifest comes back with only the compilers and workloads that were asked for."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("manifest", type=Path)
    add("names", nargs="*", metavar="WORKLOAD", help="all, if none is named")
    add("--only", metavar="COMPILER,...", help="the first is the baseline")
    add(
        "--programs",
        action="append",
        default=[],
        type=named_command,
        metavar="COMPILER=FOLDER",
        help="take that compiler's programs from here",
    )
    add_timing_options(parser)
    add_output_options(parser)
    settings = parser.parse_intermixed_args()
    try:
        manifest = read_manifest(settings.manifest)
    except (OSError, ValueError) as error:
        parser.error(f"cannot read {settings.manifest}: {error}")
    compilers = dict(manifest.compilers)
    try:
        for label, folder in settings.programs:
            programs = str(Path(folder).absolute())
            compilers[label] = replace(compilers[label], command="", programs=programs)
        if settings.only:
            compilers = {label: compilers[label] for label in settings.only.split(",")}
        workloads = {it: manifest.workloads[it] for it in settings.names or manifest.workloads}
    except KeyError as error:
        parser.error(f"{settings.manifest} has no {error}")
    baseline = next(iter(compilers))
    for name, workload in workloads.items():
        if baseline in workload.without:
            parser.error(f"{name} is without {baseline}, which is the baseline")
    return settings, replace(manifest, compilers=compilers, workloads=workloads)


def main() -> int:
    settings, manifest = parse_arguments()
    compilers = manifest.compilers
    table = Table(
        list(compilers),
        inexact=[label for label in list(compilers)[1:] if compilers[label].inexact],
        loaded=bool(settings.load),
        free_load=settings.load == "free",
        threaded=[label for label, compiler in compilers.items() if compiler.stats],
        titles={name: workload.title or name for name, workload in manifest.workloads.items()},
    )
    table.report(((it, measure(manifest, it, settings)) for it in manifest.workloads), settings)
    return table.print_faults()


if __name__ == "__main__":
    sys.exit(main())
