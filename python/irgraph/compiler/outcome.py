"""What the pipeline hands back to the driver."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from irgraph.compiler.frontend import listed_unit
from irgraph.support.errors import IrgraphError
from irgraph.support.isolation import limited
from irgraph.support.limits import compile_limits

if TYPE_CHECKING:
    from irgraph.compiler.source import Source
    from irgraph.facts.diagnoses import Diagnosis
    from irgraph.facts.sites import Site
    from irgraph.legality.judging import Facts
    from irgraph.plan.plans import Choice
    from irgraph.plan.tasks import Tasks
    from irgraph.profile.evidence import Profile
    from irgraph.report.records import Advice, LoopRecord


class Outcome(NamedTuple):
    """`complaint` says why the whole file stays serial, when the user should hear of it."""

    is_threaded: bool = False  # whether the source's `product` is to replace clang's code
    has_loops: bool = False
    made_plain_code: bool = False  # whether the `product` is the very code that clang would make
    complaint: str | None = None
    may_pass: bool = False  # whether it fell back for a cause such as a limit or a full disk
    notes: tuple[str, ...] = ()  # on the profile, the tuning file and the advice
    records: Sequence[LoopRecord] = ()  # only if an option asks for them
    sites: Sequence[Site] = ()  # one for each record of a loop, which come first

    def abandoned(self, code: str, cause: str) -> Outcome:
        records = self.records
        if records:
            from irgraph.report.records import held_back

            records = held_back(records, code, cause)
        may_pass = code == "internal-failure"
        return self._replace(
            is_threaded=False, complaint=cause or None, may_pass=may_pass, records=records
        )


def unanalysed(source: Source, code: str, cause: str) -> Outcome:
    """The outcome for a source whose loops got no verdicts."""
    outcome = Outcome(complaint=cause, may_pass=code == "internal-failure")
    with suppress(IrgraphError, OSError, ValueError):
        if _wants_records(source) and (unit := listed_unit(source)):
            from irgraph.report.records import record_unanalysed

            return outcome._replace(records=record_unanalysed(unit, code, cause), sites=unit.sites)
    return outcome


def described(
    outcome: Outcome,
    source: Source,
    facts: Facts,
    choices: Sequence[Choice],
    tasks: Sequence[Tasks],
    profile: Profile | None,
) -> Outcome:
    """Add the records for remarks and reports, and to a report the models' advice."""
    options, notes = source.options, profile.notes if profile else ()
    outcome = outcome._replace(notes=(*notes, *outcome.notes))
    if options.parallelize and not options.remark_serial:
        outcome = outcome._replace(notes=(*outcome.notes, *_overruled_promises(facts, choices)))
    if not _wants_records(source):
        return outcome
    from irgraph.report.choices import record_choices
    from irgraph.report.kinds.tasks import describe
    from irgraph.report.records import advised

    def advice() -> tuple[Advice, ...]:
        from irgraph.profile.evidence import Profile
        from irgraph.report.advice import advise

        return advise(
            facts.unit,
            facts.module,
            [choice.loop for choice in choices],
            profile or Profile(),
            inference=options.inference,
            fp_reductions=options.fp_reductions,
            is_brief=options.is_brief and not options.profile_use,
        )

    def diagnoses() -> dict[int, Diagnosis]:
        from irgraph.compiler.diagnosing import diagnose

        return diagnose(facts, choices, options)

    # Both run in a process of their own, so that asking for a report cannot change what is built.
    found = {}
    try:
        if options.report or options.remark_serial:
            found = limited(diagnoses, compile_limits())
    except IrgraphError as error:
        note = f"only each loop's first obstacle is known: {error}"
        outcome = outcome._replace(notes=(*outcome.notes, note))
    records: Sequence[LoopRecord] = record_choices(facts.unit, choices, found)
    try:
        records = advised(records, limited(advice, compile_limits())) if options.report else records
    except IrgraphError as error:
        note = f"the report has no probabilities: {error}"
        outcome = outcome._replace(notes=(*outcome.notes, note))
    records = (*records, *(describe(facts.unit, each) for each in tasks))
    lacks_kernels = any(each.offload and each.offload.obstacle for each in records)
    return outcome._replace(records=records, sites=facts.unit.sites, may_pass=lacks_kernels)


def _overruled_promises(facts: Facts, choices: Sequence[Choice]) -> tuple[str, ...]:
    """Whoever wrote the pragma expects threads, so these notes need no flag."""
    if not any(choice.loop.site.promised for choice in choices):
        return ()
    from irgraph.report.choices import record_choices
    from irgraph.report.remarks import overruled_promise

    pairs = zip(choices, record_choices(facts.unit, choices), strict=True)
    notes = (overruled_promise(record) for choice, record in pairs if choice.loop.site.promised)
    return tuple(filter(None, notes))


def _wants_records(source: Source) -> bool:
    options = source.options
    asked = options.report or options.remark_threaded or options.remark_serial or options.offload
    return bool(asked or source.job.value("-opt-record-file"))
