"""Answers for the ranker on *streaming* loops: flat ones with light and even trips.

Their schedules about tie, and their work test decides whether they get threads. Many files have no
other candidate, and take less time to compile than the ranker takes to load.
"""

from collections.abc import Sequence

from irgraph.facts.loops import Loop
from irgraph.facts.verdicts import Verdict
from irgraph.plan.candidates import LIGHT_CYCLES
from irgraph.plan.plans import Ranked
from irgraph.plan.questions import Question, Ranker, Ranking

# The first is the shipped ranker's usual answer. Tuning tries the others in this order.
_PLANS = ("guided", "static", "serial", "dynamic", "cyclic")


def sparing(ranker: Ranker, loops: Sequence[Loop], *, reports: bool) -> Ranker:
    """A ranker that passes on only the other questions.

    One that `reports` passes on all, for the scores of the plans that are not in use.
    """

    def answer(question: Question) -> Ranking:
        names = {option.name for option in question.options}
        # Updates in place have won on none of the ranker's timed nests.
        in_place = sorted(name for name in names if name.endswith(("atomic", "critical")))
        plans = [name for name in (*_PLANS, *in_place) if name in names]
        if len(plans) < len(names) or not all(map(_streams, loops[question.site].verdicts)):
            return ()
        return tuple(Ranked(name, float(name == _PLANS[0])) for name in plans)

    def rank(questions: Sequence[Question]) -> list[Ranking]:
        known = list(map(answer, questions))
        if reports:
            return list(map(_behind, known, ranker(questions)))
        left = [each for each, ranking in zip(questions, known, strict=True) if not ranking]
        asked = iter(ranker(left) if left else ())
        return [ranking or next(asked) for ranking in known]

    return rank


def _behind(known: Ranking, scored: Ranking) -> Ranking:
    if not (known and scored):
        return known or scored
    first = Ranked(known[0].plan, scored[0].score)
    return (first, *(each for each in scored if each.plan != first.plan))


def _streams(verdict: Verdict) -> bool:
    shape = verdict.shape
    is_even = shape.depth == 1 and not (shape.opaque or shape.guessed or shape.inspector_cycles)
    return is_even and shape.iteration_cycles <= LIGHT_CYCLES
