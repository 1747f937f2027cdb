"""A plan's words in OpenMP."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from irgraph.plan.plans import Schedule, Threads
from irgraph.tools.annotate.counting import falls_unsigned, may_overflow_count
from irgraph.tools.annotate.directive import joined
from irgraph.tools.annotate.sharing import FIRST, LAST, LINEAR, Clause
from irgraph.tools.annotate.subject import Subject
from irgraph.tools.annotate.tokens import decoded

_CHUNK_CYCLES = 8000  # enough to outweigh taking the chunk
_ON_DEMAND: Mapping[Schedule, Schedule] = {"static": "guided", "cyclic": "dynamic"}


def openmp_words(subject: Subject, plan: Threads, clauses: Sequence[Clause]) -> list[str]:
    # Clang would load a shared variable again after each store.
    unchanged = [
        {each.name for each in instance.captured if each.by_value and each.scalar}
        for instance in subject.site.instances
    ]
    copied = sorted(decoded(name) for name in set.intersection(*unchanged) if name[:2] != "__")
    taken = {name.partition("[")[0] for _, name in clauses}
    return [
        "omp parallel for",
        *(["collapse(2)"] if plan.collapsed else []),
        *_schedule(subject, plan, clauses),
        *joined([*clauses, *((FIRST, name) for name in copied if name not in taken)]),
    ]


def _schedule(subject: Subject, plan: Threads, clauses: Sequence[Clause]) -> list[str]:
    if plan.schedule in _ON_DEMAND and may_overflow_count(subject, plan.collapsed):
        plan = replace(plan, schedule=_ON_DEMAND[plan.schedule])
    elif plan.schedule not in _ON_DEMAND and falls_unsigned(subject):
        plan = replace(plan, schedule="cyclic")
    if plan.schedule == "static":
        return []
    cycles = max(subject.verdict.shape.iteration_cycles, 1)
    chunk = plan.chunk or 1 << max(int(_CHUNK_CYCLES / cycles).bit_length() - 1, 0)
    if trips := subject.verdict.shape.trips:
        chunk = min(chunk, max(trips // 64, 1))
    if plan.schedule == "cyclic":
        return [f"schedule(static, {chunk})"]
    # Where the guard fails, the one thread has to keep the order. And in LLVM's library, a thread
    # that steals work after the last iteration loses the last values.
    keeps_last = any(form in (LAST, LINEAR) for form, _ in clauses)
    order = "monotonic: " if keeps_last or subject.verdict.status != "proved" else ""
    return [f"schedule({order}{plan.schedule}{f', {chunk}' if chunk > 1 else ''})"]
