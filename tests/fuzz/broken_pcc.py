"""pcc with one legality rule broken, to show that the fuzzer notices.

    python tests/fuzz/broken_pcc.py RULE CLANG_ARGUMENT...

The verdicts are falsified from outside, in this process alone. pcc has no such switch.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from unittest import mock

from irgraph.driver.main import pcc
from irgraph.facts.guards import Constant, Let, Require, Scan
from irgraph.facts.reading import read_verdicts
from irgraph.facts.verdicts import Extremum, Private, Threading, Verdict
from irgraph.legality import judging


def never_overlap(threading: Threading) -> Threading:
    """Arrays are taken to be apart: the guard computes its values and checks nothing."""
    steps = tuple(step for step in threading.guard if isinstance(step, Let | Scan))
    return replace(threading, guard=steps)


def never_pass(threading: Threading) -> Threading:
    """No result is wrong, so only the counts show it."""
    return replace(threading, guard=(*threading.guard, Require(Constant(0), "nothing passes")))


def forget_last_values(threading: Threading) -> Threading:
    scalars = (
        replace(one, keep_last=False) if isinstance(one, Private) else one
        for one in threading.scalars
    )
    return replace(threading, scalars=tuple(scalars))


def share_private_scalars(threading: Threading) -> Threading:
    """Right whenever the threads happen to take turns, so this one takes a race detector."""
    scalars = (one for one in threading.scalars if not isinstance(one, Private))
    return replace(threading, scalars=tuple(scalars))


def swap_tie_rule(threading: Threading) -> Threading:
    other = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
    scalars = (
        replace(one, comparison=other[one.comparison]) if isinstance(one, Extremum) else one
        for one in threading.scalars
    )
    return replace(threading, scalars=tuple(scalars))


RULES: dict[str, Callable[[Threading], Threading]] = {
    rule.__name__: rule
    for rule in (
        never_overlap,
        never_pass,
        forget_last_values,
        share_private_scalars,
        swap_tie_rule,
    )
}


def forget_lags(verdict: Verdict) -> Verdict:
    return replace(verdict, pipeline=verdict.pipeline and replace(verdict.pipeline, lag=0))


def main() -> int:
    rule = sys.argv.pop(1)

    def falsify(verdict: Verdict) -> Verdict:
        if rule == forget_lags.__name__:
            return forget_lags(verdict)
        return replace(verdict, threading=verdict.threading and RULES[rule](verdict.threading))

    def false_verdicts(*arguments: Any, **keywords: Any) -> tuple[Verdict, ...]:
        return tuple(map(falsify, read_verdicts(*arguments, **keywords)))

    with mock.patch.object(judging, "read_verdicts", false_verdicts):
        return pcc()


if __name__ == "__main__":
    sys.exit(main())
