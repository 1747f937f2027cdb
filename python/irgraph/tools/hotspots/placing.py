"""Gives sampled addresses their source positions.

A module that has no debug information gets them from *twins*: its objects, compiled again with
line tables, which do not change the code. A twin is never run.
"""

import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from irgraph.driver.link_inputs import holds
from irgraph.driver.linking import WAITING_LOOPS
from irgraph.driver.whole_program import threaded_objects
from irgraph.report.sources import note
from irgraph.support.errors import IrgraphError
from irgraph.support.isolation import limited
from irgraph.support.limits import compile_limits
from irgraph.tools.hotspots.code_files import CodeFile, Function, Place
from irgraph.tools.project.building import build_unreported, build_with_clang
from irgraph.tools.project.compilation import Compilation
from irgraph.tools.project.finding import Build
from irgraph.tools.project.workers import local_workers

Places = dict[int, tuple[Place, ...]]  # by address

# The last map of prefixes wins, so files keep their real names.
_TWIN = ("-c", "-w", "-fno-lto", "-gline-tables-only", "-gcolumn-info", "-fdebug-prefix-map=/=/")


def place_addresses(module: CodeFile, origin: Build, addresses: Sequence[int]) -> Places:
    places = dict(zip(addresses, module.places_at(addresses), strict=True))
    unplaced: dict[Function, list[int]] = {}
    for address in addresses:
        if not places[address] and (function := module.function_at(address)):
            unplaced.setdefault(function, []).append(address)
    # Start-up code and pcc's own library have no positions in any build.
    names = {it.source.name for it in origin.compilations} | {""}
    wanted = {
        function: own
        for function, own in unplaced.items()
        if function.source in names and not function.name.startswith(("_start", "__pcc_"))
    }
    wanted = {it: wanted[it] for it in _without_lines(module, wanted)}
    if wanted:
        with tempfile.TemporaryDirectory(prefix="irgraph-") as scratch:
            places |= _from_twins(module, wanted, _twins(module, origin, wanted, Path(scratch)))
    return places


def has_threads(module: CodeFile) -> bool:
    return any(it.name.startswith("__pcc_") for it in module.functions)


def _without_lines(module: CodeFile, functions: Collection[Function]) -> list[Function]:
    """Code that was built with -g has gaps too, such as stubs, but so would its twin."""
    sources = {it.source for it in functions} - {""}
    kin = [*functions, *(it for it in module.functions if it.source in sources)]
    starts = zip(kin, module.places_at([it.address for it in kin]), strict=True)
    placed = {function for function, places in starts if places}
    with_lines = {it.source for it in placed} - {""}
    return [it for it in functions if it not in placed and it.source not in with_lines]


def _twins(
    module: CodeFile, origin: Build, wanted: Collection[Function], scratch: Path
) -> list[CodeFile]:
    names = {it.name for it in wanted}
    # A link copies callees from other objects, which need positions too.
    is_mixed = any(".pcc_" in name for name in names)

    def is_needed(compilation: Compilation) -> bool:
        built = origin.objects.get(compilation.source)
        return is_mixed or not built or any(it.name in names for it in CodeFile(built).functions)

    needed = list(filter(is_needed, origin.compilations))
    paths = [scratch / f"{number}.o" for number in range(len(needed))]
    with local_workers(len(needed)) as pool:
        made = list(pool.map(partial(_compile, threads=has_threads(module)), needed, paths))
    paths = [path for path, is_made in zip(paths, made, strict=True) if is_made]
    sources = {it.source for it in needed}
    others = [path for source, path in origin.objects.items() if source not in sources]
    return list(map(CodeFile, [*_as_linked(module, paths, others), *paths]))


def _compile(compilation: Compilation, output: Path, *, threads: bool) -> bool:
    """The report tells of a source that fails."""
    try:
        (build_unreported if threads else build_with_clang)(compilation, output, _TWIN)
    except IrgraphError:
        return False
    return True


def _as_linked(module: CodeFile, twins: Sequence[Path], others: Sequence[Path]) -> list[Path]:
    """New versions of the twins whose loops get threads at a link."""
    if not (has_threads(module) and any(holds(str(it), WAITING_LOOPS) for it in twins)):
        return []
    is_shared = ".so" in module.path.suffixes
    link = partial(threaded_objects, [*twins, *others], is_shared=is_shared)
    try:
        made = limited(link, compile_limits())
    except IrgraphError:  # the build's own link has then failed too, most likely
        return []
    linked = {it.with_suffix(".linked"): made[str(it)] for it in twins if str(it) in made}
    for path, code in linked.items():
        path.write_bytes(code)
    return list(linked)


def _from_twins(
    module: CodeFile, wanted: Mapping[Function, Sequence[int]], twins: Iterable[CodeFile]
) -> Places:
    """A twin of another size has other code, in which only the rough place is known."""
    namesakes: dict[str, list[tuple[CodeFile, Function]]] = {}
    for twin in twins:
        for function in twin.functions:
            namesakes.setdefault(function.name, []).append((twin, function))
    asked: dict[CodeFile, dict[int, int]] = {}
    is_rough = False
    for own, addresses in wanted.items():
        fitting = [it for it in namesakes.get(own.name, ()) if own.source in ("", *it[0].sources)]
        if fitting:
            twin, other = min(fitting, key=lambda it: abs(it[1].size - own.size))
            is_rough |= other.size != own.size
            asked.setdefault(twin, {}).update(
                (it, other.address + (it - own.address) * other.size // own.size)
                for it in addresses
            )
    if is_rough:
        note(
            f"a new build's code would differ from {module.path.name}'s, so some shares are rough;"
            " build it again, with -g"
        )
    return {
        address: places
        for twin, moved in asked.items()
        for address, places in zip(moved, twin.places_at(list(moved.values())), strict=True)
    }
