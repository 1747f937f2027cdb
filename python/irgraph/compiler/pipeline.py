"""The stages that take one source file to its threaded code, in their order."""

from collections.abc import Sequence

from irgraph.compiler.choosing import choose_ordered, choose_plans, choose_tasks
from irgraph.compiler.frontend import read_facts
from irgraph.compiler.limitations import risk_to_results, unsupported_build
from irgraph.compiler.outcome import Outcome, described, unanalysed
from irgraph.compiler.profiling import apply_profile
from irgraph.compiler.ranking import lazy_ranker
from irgraph.compiler.source import Source
from irgraph.compiler.timing import stage
from irgraph.compiler.tuning import is_serial_trial, offer_plans, pinned_plans
from irgraph.facts.sites import SourceTooLargeError
from irgraph.legality.judging import judge_loops
from irgraph.plan.plans import Choice
from irgraph.plan.tasks import Tasks
from irgraph.support.errors import describe_exception
from irgraph.support.isolation import imposed
from irgraph.support.limits import compile_limits


def compile_source(source: Source) -> Outcome:
    """Runs in a worker process. If it raises or dies, the driver keeps clang's code."""
    options, job, limits = source.options, source.job, compile_limits()

    with stage("facts", job):
        try:
            facts = read_facts(source)
        except SourceTooLargeError as error:
            return Outcome(complaint=str(error))
    if not facts.unit.sites and not facts.unit.recursions:
        return Outcome()
    if cause := unsupported_build(source):
        return unanalysed(source, "unsupported-build", cause)

    with imposed(limits):
        with stage("legality", job):
            loops = judge_loops(facts, fp_reductions=options.fp_reductions)
        with stage("profile", job):
            loops, profile = apply_profile(source, facts, loops)
        with stage("plan", job):
            pinned, notes = pinned_plans(facts.unit, job.source)
            ranker = lazy_ranker(facts, loops, options)
            choices = choose_plans(facts.unit, loops, ranker, options, pinned, job, source.folder)
            offer_plans(facts.unit, choices, job.source)
        with stage("survey", job):
            choices = choose_ordered(facts, choices, options, pinned, job)
            tasks = choose_tasks(facts, options, job)

    held_back = None  # the reason code and the cause, if the whole file stays serial after all
    is_compiled_as_written = False
    if not options.parallelize or is_serial_trial():
        held_back = "not-requested", ""
    elif _changes_code(choices, tasks):
        from irgraph.compiler.same_bits import compile_with_same_bits, emit_overlay

        try:
            overlay = emit_overlay(source, facts, choices, "overlay")
            with stage("risks", job):
                risk = risk_to_results(source, facts.bitcode, overlay)
            if risk:
                held_back = "unsupported-build", risk
            else:
                choices, tasks = compile_with_same_bits(source, facts, choices, tasks, overlay)
                is_compiled_as_written = not overlay
        except Exception as error:
            held_back = "internal-failure", describe_exception(error)

    with stage("report", job):
        is_threaded = _changes_code(choices, tasks) and not held_back
        is_plain = is_compiled_as_written and not is_threaded
        outcome = Outcome(is_threaded, has_loops=True, made_plain_code=is_plain, notes=notes)
        outcome = described(outcome, source, facts, choices, tasks, profile)
        return outcome.abandoned(*held_back) if held_back else outcome


def _changes_code(choices: Sequence[Choice], tasks: Sequence[Tasks]) -> bool:
    return any(each.changes_code for each in choices) or any(each.changes_code for each in tasks)
