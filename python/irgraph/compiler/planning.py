"""From one compile job to a decision on each loop, and the overlay that carries them out."""

import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from irgraph.compiler.advising import Findings, advise_apart
from irgraph.compiler.choosing import choose_plans
from irgraph.compiler.listener import Listener
from irgraph.compiler.ranking import lazy_ranker
from irgraph.compiler.risks import risk_to_results
from irgraph.compiler.session import Session
from irgraph.compiler.tuning import is_serial_trial, offer_plans, pinned_plans
from irgraph.facts.sites import Site, SourceTooLargeError, Unit, plugin_arguments, read_unit
from irgraph.invocation.arguments import expand_response_files, named_descriptor
from irgraph.invocation.flags import UNOPTIMISED_IR
from irgraph.invocation.jobs import Job
from irgraph.invocation.options import Options
from irgraph.plan.plans import Choice
from irgraph.report.choices import record_choices
from irgraph.report.records import Advice, LoopRecord, held_back, record_unanalysed
from irgraph.support.errors import IrgraphError, describe_exception
from irgraph.support.isolation import limited, parallel_map, useful_processes
from irgraph.support.jobserver import spare_cores
from irgraph.support.limits import compile_limits

if TYPE_CHECKING:
    from irgraph._native import Module
    from irgraph.legality.judging import Analysis
    from irgraph.profile.sources import Compiler

# With these, the compiler adds calls or counters that the analysis does not see, or there is no
# hosted environment for the threads.
_UNSUPPORTED_OPTIONS = {
    "-finstrument-function": "-finstrument-functions",
    "-coverage-data-file": "--coverage",
    "-fprofile-instrument=": "profile instrumentation",
    "-fsanitize-coverage": "-fsanitize-coverage",
    "-ffreestanding": "-ffreestanding",
    "--offload-targets": "OpenMP offloading",
    "-mcmodel=kernel": "-mcmodel=kernel",
}
# These need every library instrumented, OpenMP's included.
_UNSUPPORTED_SANITIZERS = frozenset({"memory", "dataflow"})


@dataclass(frozen=True, slots=True)
class Outcome:
    """`overlay` holds clang's arguments for the threaded compile, if there is to be one.

    `complaint` says why the whole file stays serial, when the user should hear of it.
    """

    records: tuple[LoopRecord, ...] = ()
    overlay: tuple[str, ...] = ()
    complaint: str | None = None
    unit: Unit | None = None  # with `choices`, what the overlay was written from
    choices: tuple[Choice, ...] = ()
    notes: tuple[str, ...] = ()  # on the profile and the tuning file
    findings: Findings | None = None  # with `advice`, for a report only
    advice: tuple[Advice, ...] = ()
    sites: tuple[Site, ...] = ()  # one for each record
    may_pass: bool = False  # whether it fell back for a cause such as a limit or a full disk

    def abandoned(self, code: str, complaint: str) -> "Outcome":
        records = held_back(self.records, code, complaint)
        kept = Outcome(records, complaint=complaint, advice=self.advice, sites=self.sites)
        return replace(kept, may_pass=code == "internal-failure")


def plan_source(session: Session, index: int, job: Job, listener: Listener) -> Outcome:
    """Analyse source number `index`. A failure of ours is an outcome, never an exception."""
    if listener.is_idle(index) or job.source == os.devnull:
        return Outcome()
    if job.source != "-" and not Path(job.source).is_file():
        return Outcome(complaint="it is not a regular file, so it can be read only once")
    unit, unsupported = None, _unsupported(job) or _unrepeatable(session)
    try:
        folder = session.scratch / f"source-{index}"
        folder.mkdir()
        files = listener.files(index, job.source) or _run_frontend(session, index, folder)
        unit, bitcode = read_unit(files / "sites.json"), (files / "analysis.bc").read_bytes()
        if not unit.sites:
            return Outcome()
        if unsupported:
            raise IrgraphError(unsupported)
        compiler = partial(_compile_other_source, session, index, folder)
        # One more process loads the ranker, and several share a large file's loops.
        with spare_cores(max(useful_processes(len(unit.sites)) - 1, 1)) as spare:
            work = partial(_analyse, unit, bitcode, session.options, folder, compiler, job, spare)
            outcome = limited(work, compile_limits())
        lacks_kernels = any(each.offload and each.offload.obstacle for each in outcome.records)
        outcome = replace(outcome, sites=unit.sites, may_pass=lacks_kernels)
        if outcome.overlay and (risk := risk_to_results(session, index, bitcode, outcome.overlay)):
            return outcome.abandoned("unsupported-build", risk)
        if not outcome.findings:
            return outcome
        advice, notes = advise_apart(
            unit, bitcode, outcome.findings, session.options, compile_limits()
        )
        return replace(outcome, advice=advice, notes=(*outcome.notes, *notes))
    except Exception as error:
        code = "unsupported-build" if unsupported else "internal-failure"
        complaint = unsupported or describe_exception(error)
        records = record_unanalysed(unit, code, complaint) if unit else ()
        may_pass = not unsupported and not isinstance(error, SourceTooLargeError)
        return Outcome(records, complaint=complaint, may_pass=may_pass)


def _run_frontend(session: Session, index: int, folder: Path) -> Path:
    """Write the sites and the IR where the plain compile could not."""
    sites, bitcode = folder / "sites.json", folder / "analysis.bc"
    job = session.compile_job(index, [*UNOPTIMISED_IR, *plugin_arguments(sites)]).without(
        prefixes=("-fdebug-prefix-map=", "-fdebug-compilation-dir=")
    )
    session.run(job.writing_bitcode(str(bitcode)), "the compile for analysis", compile_limits())
    return folder


def _compile_other_source(session: Session, index: int, folder: Path, source: Path) -> "Module":
    """The IR of a file that holds a profiled callee, under the options of source number `index`."""
    from irgraph._native import Module

    bitcode = folder / "other.bc"
    job = session.compile_job(index, UNOPTIMISED_IR).writing_bitcode(str(bitcode))
    session.run(Job((*job.words[:-1], str(source.absolute()))), f"the compile of {source}")
    return Module(bitcode.read_bytes())


def _analyse(
    unit: Unit,
    bitcode: bytes,
    options: Options,
    folder: Path,
    compiler: "Compiler",
    job: Job,
    spare: int,
) -> Outcome:
    from irgraph.legality.judging import judge

    on_cores = partial(parallel_map, limits=compile_limits(), spare=spare)
    analysis = judge(unit, bitcode, fp_reductions=options.fp_reductions, parallel_map=on_cores)
    profile = None
    if options.profile_use:
        from irgraph.legality.observed import observe
        from irgraph.models.mvgnn.doubts import model_doubts
        from irgraph.plan.usage import with_usage
        from irgraph.profile.reading import read_profile

        profile = read_profile(options.profile_use, analysis.module, compiler)
        loops = analysis.loops
        if options.observed:
            loops = observe(analysis, profile, model_doubts(options.inference))
        analysis = replace(analysis, loops=with_usage(loops, profile))
    pinned, notes = pinned_plans(unit, job.source)
    outcome = _decide(analysis, options, folder, pinned, job, spare)
    if is_serial_trial():
        return Outcome(held_back(outcome.records, "not-requested"))
    if options.report:
        outcome = replace(
            outcome, findings=Findings(analysis.loops, profile.loops if profile else {})
        )
    return replace(outcome, notes=(*outcome.notes, *(profile.notes if profile else ()), *notes))


def _decide(
    analysis: "Analysis",
    options: Options,
    folder: Path,
    pinned: dict[int, str],
    job: Job,
    spare: int,
) -> Outcome:
    unit = analysis.unit
    ranker = lazy_ranker(analysis, options)
    choices = choose_plans(unit, analysis.loops, ranker, options, pinned, job, folder)
    offer_plans(unit, choices, job.source)
    outcome = Outcome(record_choices(unit, choices))
    if not options.parallelize:
        return Outcome(held_back(outcome.records, "not-requested"))
    if not any(choice.changes_code for choice in choices):
        return outcome
    from irgraph.emit.overlay import write_overlay

    overlay = folder / "overlay"
    overlay.mkdir()
    arguments = tuple(write_overlay(unit, choices, overlay))
    return Outcome(outcome.records, arguments, unit=unit, choices=choices)


def _unsupported(job: Job) -> str | None:
    """What about this compile rules threads out, if anything does."""
    triple = job.value("-triple") or ""
    if not (triple.startswith("x86_64-") and triple.endswith("-linux-gnu")):
        return f"the target {triple} is not supported"
    if job.value("-mfpmath") == "387" or not {"-sse", "-sse2"}.isdisjoint(job.words):
        return "x87 arithmetic, which rounds wherever a register is spilled, is not supported"
    if job.source == "-":
        return "source on standard input is not supported"
    names = (job.source, job.output or "")
    if job.value("-working-directory") and not all(Path(name).is_absolute() for name in names):
        return "-working-directory with relative file names is not supported"
    for prefix, name in _UNSUPPORTED_OPTIONS.items():
        if any(word.startswith(prefix) for word in job.words):
            return f"{name} is not supported"
    lists = (word.partition("=")[2] for word in job.words if word.startswith("-fsanitize="))
    if sanitizers := _UNSUPPORTED_SANITIZERS.intersection(",".join(lists).split(",")):
        return f"-fsanitize={min(sanitizers)} is not supported"
    return None


def _unrepeatable(session: Session) -> str | None:
    outputs = {job.output for job in session.jobs}
    for word in expand_response_files(session.command):
        if (name := named_descriptor(word)) and name not in outputs:
            return f"{name} can be read only once"
    return None
