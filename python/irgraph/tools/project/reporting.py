"""From a project's compilations, to what has become of each loop once they are linked."""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from irgraph.driver.link_inputs import holds
from irgraph.driver.linking import WAITING_LOOPS
from irgraph.driver.whole_program import judge_objects
from irgraph.report.linked import Link, assigned, read_link, settled_record
from irgraph.report.project import Compiled, Project, gather
from irgraph.report.sources import note
from irgraph.support.errors import IrgraphError
from irgraph.support.isolation import limited
from irgraph.support.limits import compile_limits
from irgraph.tools.project.describing import Depth
from irgraph.tools.project.finding import Build
from irgraph.tools.project.survey import survey


def project_report(build: Build, *, detailed: bool = False, brief: bool = False) -> Project:
    """With `detailed`, loops have their work and their graphs.
    With `brief`, they have only what a terminal shows.

    What pcc has built gets the decisions of its real links. The rest is judged as one program.
    """
    depth = Depth.DETAILED if detailed else Depth.BRIEF if brief else Depth.REPORT
    compilations = build.compilations
    unbuilt = [each for each in compilations if each not in build.built]
    sources = {each.source.resolve() for each in unbuilt}
    others = [path for source, path in build.objects.items() if source not in sources]
    with tempfile.TemporaryDirectory(prefix="irgraph-") as scratch:
        needed = unbuilt if len(unbuilt) + len(others) > 1 else []
        objects = {each: Path(scratch, f"{number}.o") for number, each in enumerate(needed)}
        compiles = survey(compilations, objects, build.built, depth=depth)
        if all(each.failure for each in compiles):
            raise IrgraphError(compiles[0].failure)
        supposed = _supposed_links([it for it in objects.values() if it.exists()], others)
    results = dict(zip(compilations, compiles, strict=True))
    real = [step.link() for step in build.links]
    for group, links in ((unbuilt, supposed), (build.built, real)):
        members = [each for each in compilations if each in group]
        results |= zip(members, _linked([results[it] for it in members], links), strict=True)
    return gather(list(results.values()))


def _supposed_links(new: Sequence[Path], others: Sequence[Path]) -> list[Link]:
    if not any(holds(str(path), WAITING_LOOPS) for path in new):
        return []
    try:
        return [read_link("", limited(partial(judge_objects, [*new, *others]), compile_limits()))]
    except IrgraphError as error:
        note(f"calls between files are not judged: {error}")
        return []


def _linked(compiles: Sequence[Compiled], links: Iterable[Link]) -> list[Compiled]:
    """Of the links that share a source, the one that gave it most threads speaks for it."""
    names = [f"{number}/{each.source.name}" for number, each in enumerate(compiles)]
    known = {
        name: [entry.record for entry in each.entries]
        for name, each in zip(names, compiles, strict=True)
    }
    outcomes = [assigned(link.files, known) for link in links]

    def amended(name: str, compiled: Compiled) -> Compiled:
        versions = [each[name] for each in outcomes if name in each] or [known[name]]
        best = max(versions, key=lambda some: sum(it.decision == "parallel" for it in some))
        pairs = zip(compiled.entries, map(settled_record, best) if outcomes else best, strict=True)
        return replace(compiled, entries=tuple(replace(it, record=new) for it, new in pairs))

    return list(map(amended, names, compiles))
