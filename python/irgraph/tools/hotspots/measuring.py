"""The steps from a run's samples to its report, in their order."""

import os
from collections.abc import Iterator
from pathlib import Path

from irgraph.report.project import Project
from irgraph.report.sources import note
from irgraph.tools.hotspots.code_files import CodeFile
from irgraph.tools.hotspots.nesting import Nesting
from irgraph.tools.hotspots.origins import find_origin, joined
from irgraph.tools.hotspots.placing import has_threads, place_addresses
from irgraph.tools.hotspots.sampling import NOT_STARTED, Frame, Run
from irgraph.tools.hotspots.shares import Measurement, measure
from irgraph.tools.hotspots.traces import Location, trace_samples
from irgraph.tools.project.finding import Build
from irgraph.tools.project.reporting import project_report


def measure_run(run: Run, build_folder: Path | None, *, detailed: bool) -> Measurement:
    """With `detailed`, the project has what a page needs."""
    addresses: dict[bytes, list[int]] = {}
    for path, address in sorted({frame for it in run.samples for frame in it.frames}):
        addresses.setdefault(path, []).append(address)
    modules = {path: CodeFile(Path(os.fsdecode(path))) for path in addresses}
    origins = {path: find_origin(module, build_folder) for path, module in modules.items()}
    if (build := joined(list(origins.values()))).compilations:
        project = project_report(build, detailed=detailed)
    else:
        project = Project(Path.cwd(), (), (), (), ())
        if run.status != NOT_STARTED:
            note(
                "found no sources for what the command ran. Build it with pcc -fml-parallelize and"
                " the same PCC_CACHE_DIR, keep its sources and do not strip it, or name a folder"
                " with its compile_commands.json with -p"
            )
    nesting = Nesting(project.entries)
    located = {
        frame: location
        for path, module in modules.items()
        for frame, location in _locations(module, origins[path], addresses[path], nesting)
    }
    traces = trace_samples(run.samples, located)
    return measure(run, project, traces, has_threads=any(map(has_threads, modules.values())))


def _locations(
    module: CodeFile, origin: Build, addresses: list[int], nesting: Nesting
) -> Iterator[tuple[Frame, Location]]:
    places = place_addresses(module, origin, addresses) if origin.compilations else {}
    for address in addresses:
        chain = places.get(address, ())
        loops = tuple(key for place in reversed(chain) for key in nesting.around(place))
        location = Location(module.path.name, module.function_at(address), bool(chain), loops)
        yield (bytes(module.path), address), location
