"""Loads the ranker that a compile's options name, and only once plans compete."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from irgraph.plan.machine import read_machine
from irgraph.plan.threads.streaming import sparing
from irgraph.support.imports import LeanImports
from irgraph.support.isolation import isolated

if TYPE_CHECKING:
    from irgraph._native import Module
    from irgraph.facts.loops import Loop
    from irgraph.invocation.options import Options
    from irgraph.legality.judging import Facts
    from irgraph.plan.questions import Question, Ranker, Ranking

_LOADING_LIMIT_S = 120


def check_ranker_files(options: Options) -> None:
    """A file that the user names and that cannot be used is an error, as a missing header is."""
    read_machine(options.machine)

    def load() -> None:
        from irgraph.plan.ranker import load_weights

        load_weights(options.weights)

    if options.weights:
        isolated(load, limit_s=_LOADING_LIMIT_S)


def ranker_for(loops: Sequence[Loop], module: Module, options: Options) -> Ranker:
    # NumPy and onnxruntime take longer to load than a small file takes to compile.
    with LeanImports():
        from irgraph.plan.ranker import load_ranker

    machine = read_machine(options.machine)
    return load_ranker(loops, module, machine, options.weights, options.inference)


def lazy_ranker(facts: Facts, loops: Sequence[Loop], options: Options) -> Ranker | None:
    if options.policy != "model":
        return None
    load = cache(lambda: ranker_for(loops, facts.module, options))

    def ranker(questions: Sequence[Question]) -> list[Ranking]:
        return load()(questions)

    # The user's own weights may know better.
    return ranker if options.weights else sparing(ranker, loops, reports=bool(options.report))
