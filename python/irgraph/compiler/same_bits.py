"""The threaded compile, repeated with fewer threaded loops until it rounds as clang's does."""

import json
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from irgraph.compiler import folds
from irgraph.compiler.frontend import record_terms
from irgraph.compiler.source import Source
from irgraph.compiler.timing import print_time, stage
from irgraph.emit.ordered import write_plans
from irgraph.facts.sites import Site
from irgraph.facts.surveys import Survey, read_survey
from irgraph.facts.verdicts import Obstacle
from irgraph.invocation.flags import pass_plugin_argument
from irgraph.invocation.jobs import Job
from irgraph.legality.judging import Facts
from irgraph.plan.demotion import demoted, reprinted_sites, settled, spares_first
from irgraph.plan.plans import Choice, Ordered
from irgraph.plan.tasks import Tasks, settled_tasks
from irgraph.support import cache
from irgraph.support.isolation import imposed
from irgraph.support.limits import compile_limits

_MOST_COMPILES = 6
_OPTIMISING = frozenset({"-O1", "-O2", "-O3", "-Os", "-Oz", "-Og", "-Ofast"})
# With these, clang's own bits depend on every choice of the optimiser, so equality is not promised.
_WAIVERS = frozenset({"-ffast-math", "-funsafe-math-optimizations", "-mreassociate"})
_RECORDED_COMMAND_LINES = ("-dwarf-debug-flags", "-record-command-line")
# Options of a compile job that bear on its messages alone.
_MESSAGE_OPTIONS = ("-W", "-w", "-R", "-fmessage-length", "-fdiagnostics")
_ORDERED_PLANS, _ORDERED_LOG = "ordered-plans.json", "ordered-log.json"

# The sites that were made serial, and those whose nests were left as written.
_Demotion = tuple[list[int], list[int]]


def emit_overlay(source: Source, facts: Facts, choices: Sequence[Choice], name: str) -> list[str]:
    """The clang arguments for the plans that edit the source, if there are any."""
    if not any(choice.edits_source for choice in choices):
        return []
    from irgraph.emit.overlay import write_overlay

    with stage("emit", source.job), imposed(compile_limits()):
        return write_overlay(facts.unit, choices, source.folder / name)


def compile_with_same_bits(
    source: Source,
    facts: Facts,
    choices: tuple[Choice, ...],
    tasks: Sequence[Tasks],
    overlay: Sequence[str],
) -> tuple[tuple[Choice, ...], tuple[Tasks, ...]]:
    """Write the source's product, and return the choices behind it.

    If none of those changes code, no loop could stay threaded, and the product must not be used.
    """
    source.product.parent.mkdir(exist_ok=True)
    log = source.folder / _ORDERED_LOG
    plans = source.folder / _ORDERED_PLANS
    ordered = write_plans(
        choices, tasks, facts.unit.math_functions, record_terms(source), plans, log
    )
    key = _cache_key(source, facts)
    # `irgraph explain` wants no code, only the choices, which the build may have left.
    if source.job.output == os.devnull and (known := cache.load(key)):
        source.product.touch()
        demotions, copies = json.loads(known)
    else:
        demotions = list(_demotions(source, facts, choices, tasks, overlay, ordered))
        copies = json.loads(log.read_bytes()) if log.exists() else {}
        cache.store(key, json.dumps([demotions, copies]).encode())
    for sites, nests in demotions:
        choices = demoted(choices, sites, nests)
    surveys = _surveys_by_site(choices, copies.get("loops", ()))
    return settled(choices, surveys), settled_tasks(tasks, copies.get("recursions", ()))


def _surveys_by_site(
    choices: Sequence[Choice], copies: Sequence[Mapping[str, Any]]
) -> dict[int, list[Survey]]:
    """From the log of passes/Ordered, at least one for each loop with a plan."""
    found: dict[int, list[Survey]] = {it.loop.site.id: [] for it in choices if it.find(Ordered)}
    for copy in copies:
        covered = Survey(Obstacle("caller-threaded"))
        found[copy["id"]].append(covered if copy.get("nested") else read_survey(copy))
    return {site: each or [Survey(Obstacle("optimised-away"))] for site, each in found.items()}


def _demotions(
    source: Source,
    facts: Facts,
    choices: Sequence[Choice],
    tasks: Sequence[Tasks],
    overlay: Sequence[str],
    ordered: Sequence[str],
) -> Iterator[_Demotion]:
    """Compile until the result stands, and yield each step back that this takes.

    `ordered` are the arguments for ordered plans and tasks, which need no overlay.
    """
    if overlay:
        for sites, nests in _steps_back(source, facts, choices, overlay, ordered):
            yield sites, nests
            choices = demoted(choices, sites, nests)
    needs_pass = any(it.find(Ordered) for it in choices) or any(it.changes_code for it in tasks)
    if needs_pass and not any(it.edits_source for it in choices):
        if code := _run_copy(source, "compile", ordered, wants_code=True):
            source.product.write_bytes(code)
        else:
            _compile(source, [pass_plugin_argument(), *ordered])


def _steps_back(
    source: Source,
    facts: Facts,
    choices: Sequence[Choice],
    overlay: Sequence[str],
    ordered: Sequence[str],
) -> Iterator[_Demotion]:
    words = source.job.words
    if _OPTIMISING.isdisjoint(words) or not _WAIVERS.isdisjoint(words):
        _compile(source, [*overlay, *ordered])
        return
    plain_log, threaded_log = source.folder / "plain.json", source.folder / "threaded.json"

    def attempt(follow: Path | None) -> folds.FoldLog:
        _compile(source, [*overlay, *ordered, *folds.log_arguments(threaded_log, follow=follow)])
        return folds.read_log(threaded_log)

    # With a multiply-add or a threaded template the probe is needed. Most other files need none.
    has_template = any(each.edits_source and each.loop.site.is_template for each in choices)
    threaded = None if has_template or b"llvm.fmuladd" in facts.bitcode else attempt(None)
    if threaded and not threaded.operations and not threaded.may_differ:
        return
    expected = _probe(source, plain_log)
    # Forced inlining makes more copies of regions, so it starts at once only where a linker's
    # choice among definitions could show. There the logs often differ without it.
    follows = not threaded and (has_template or bool(expected.may_differ))

    if hopeless := _around(choices, folds.partly_folded_places(expected)):
        yield sorted(hopeless), []
        choices, threaded = demoted(choices, hopeless), None
        if not (overlay := emit_overlay(source, facts, choices, "overlay-probed")):
            return

    for number in range(_MOST_COMPILES):
        has_followed = follows or number > 0
        if has_followed or not threaded:
            threaded = attempt(plain_log if has_followed else None)
        found = folds.differences(expected, threaded)
        doubted = _doubted_nests(choices, expected, threaded)
        if not found and not doubted:
            return
        if not has_followed and not doubted:  # following may mend it
            continue
        blamed = set() if doubted else _blamed(choices, folds.likeliest_causes(found, threaded))
        blamed = spares_first(choices, blamed)
        yield sorted(blamed), sorted(doubted)
        choices = demoted(choices, blamed, doubted)
        if not (overlay := emit_overlay(source, facts, choices, f"overlay-{number}")):
            return
    yield sorted(_blamed(choices, ())), []


def _compile(source: Source, arguments: Sequence[str]) -> None:
    if os.environ.get("PCC_DEBUG"):
        arguments = [*arguments, "-mllvm", f"-pcc-width-log={source.folder / 'widths.txt'}"]
    maps = (f"-f{kind}-prefix-map={source.folder.parent}=pcc" for kind in ("debug", "macro"))
    job = source.compile_job([*arguments, *(part for it in maps for part in ("-Xclang", it)), "-w"])
    # The user has had these remarks, and asking for them puts source positions into regions.
    remarks = {word for word in source.job.words if word.startswith("-R")}
    job = Job(tuple(word for word in job.words if word not in remarks))
    for option in _RECORDED_COMMAND_LINES:
        job = job.with_value(option, source.job.value(option) or "")
    with stage("compile", job):
        source.run(job.with_value("-o", str(source.product)), "the threaded compile")


def _probe(source: Source, log: Path) -> folds.FoldLog:
    """The user's own compile, as far as the end of the optimiser."""
    arguments = [pass_plugin_argument(), *folds.log_arguments(log), "-mllvm", "-pcc-log-only", "-w"]
    if _run_copy(source, "probe", arguments, wants_code=False) is not None:
        return folds.read_log(log)
    # The plugin marks functions `optnone` whatever else they are, which the verifier refuses.
    arguments += ["-Xclang", "-disable-llvm-verifier"]
    job = source.compile_job(arguments).writing(os.devnull, "-emit-llvm-only")
    with stage("probe", job):
        source.run(job, "the compile that shows clang's rounding")
    return folds.read_log(log)


def _run_copy(
    source: Source, name: str, arguments: Sequence[str], *, wants_code: bool
) -> bytes | None:
    """Compile the unchanged source from where the user's compile waits, which spares a parse.

    If that fails, a compile of our own does the work, or says what is wrong.
    """
    options = [word for before, word in pairwise(arguments) if before == "-mllvm"]
    if not (result := source.run_copy and source.run_copy(options, wants_code)):
        return None
    code, seconds = result
    print_time(f"{name} (in clang)", source.job, seconds)
    return code


def _cache_key(source: Source, facts: Facts) -> bytes:
    """All that the compiles depend on: the code, the plans, and the options."""
    job = source.compile_job(()).with_value("-o", "")
    job = job.without(prefixes=(*_MESSAGE_OPTIONS, "-sys-header-deps", "-MP"))
    printed = sorted(path for path in source.folder.glob("overlay/*") if path.suffix != ".yaml")
    printed += source.folder.glob(_ORDERED_PLANS)
    words = os.fsencode("\0".join(job.words))
    return cache.key_of(
        b"demotions and copies", facts.bitcode, words, *map(Path.read_bytes, printed)
    )


def _doubted_nests(choices: Sequence[Choice], *logs: folds.FoldLog) -> set[int]:
    """No constant is carried into a rewritten nest, so clang must fold nothing inexact in it."""
    places = {place for log in logs for place in folds.deviating_places(log)}
    return reprinted_sites(choices, lambda at: any(folds.is_on_line(it, at) for it in places))


def _around(choices: Sequence[Choice], places: Collection[str]) -> set[int]:
    """The sites of the threaded loops that have one of those places on an inner line."""

    def holds(site: Site, place: str) -> bool:
        below = folds.lines_below(place, site.instances[0].position)
        return below is not None and 0 < below < site.text.count("\n")

    threaded = (each.loop.site for each in choices if each.decision == "parallel")
    return {site.id for site in threaded if any(holds(site, place) for place in places)}


def _blamed(choices: Sequence[Choice], places: Collection[str]) -> set[int]:
    """The sites of the threaded loops at those places, or of all if there is none."""
    threaded = [choice.loop for choice in choices if choice.edits_source]
    at_fault = [
        loop
        for loop in threaded
        if any(folds.is_on_line(place, loop.site.instances[0].position) for place in places)
    ]
    return {loop.site.id for loop in at_fault or threaded}
