"""Builds and times the user's program under one set of plans after another."""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from irgraph.compiler.tuning import SERIAL_TRIAL, TRIAL_VARIABLE, Offer, take_offers
from irgraph.invocation.options import TUNING_FILE
from irgraph.plan.tuning import Tuned, write_tuning
from irgraph.support.errors import IrgraphError
from irgraph.tools.project.folder_copy import plan_copy
from irgraph.tools.project.launching import Launch, launch_of
from irgraph.tools.project.loop_stats import LoopStats, loop_stats
from irgraph.tools.project.programs import SHELL, Subject, as_replay, run_build
from irgraph.tools.project.replaying import Replay

_SCHEDULES_VARIABLE = "PCC_TUNING_SCHEDULES"  # cpp/runtime/threads/tuning.c reads it
_SCHEDULE = re.compile(r"(static|guided|dynamic|cyclic)(?:,(\d+))?")


def family(plan: str) -> str:
    """Plans of one family differ only in their schedule, which a built program can change."""
    return _SCHEDULE.sub("static", plan, count=1)


@dataclass(frozen=True, slots=True)
class Run:
    """`output` is the exit status and what was printed, but for the lines to ignore."""

    output: tuple[int, tuple[bytes, ...]]
    seconds: float
    messages: bytes


class Trials:
    """`offers` has, by key, the loops of the present build. `build_s` is how long that took."""

    def __init__(
        self,
        subject: Subject,
        folder: Path,
        stdin: bytes,
        ignore: re.Pattern[bytes] | None,
        limit_s: float,
    ) -> None:
        self._subject, self._folder, self._stdin = subject, folder, stdin
        self._ignore, self._limit_s = ignore, limit_s
        self._built: dict[str, Tuned] | None = None  # the plans in the present build
        self._untuned: dict[str, Offer] = {}  # each loop, as first offered
        self._schedules = ""
        self.offers: dict[str, Offer] = {}
        self.build_s = 0.0

    def use_serial(self) -> None:
        (self._folder / SERIAL_TRIAL).touch()
        self._built, self._schedules = None, ""
        self._build({})
        (self._folder / SERIAL_TRIAL).unlink()
        self._built = None

    def use(self, plans: Mapping[str, Tuned]) -> None:
        """Have the next runs use these plans. Other schedules need no build."""
        changes = self._changes(plans)
        if self._built is None or any(family(old) != family(new) for old, new in changes.values()):
            self.rebuild(plans)
            return
        self._schedules = ""
        for key, (_, new) in changes.items():
            if schedule := _SCHEDULE.match(new):
                offer = self._untuned[key]
                self._schedules += f"{offer.line} {schedule[1]} {schedule[2] or 0} {offer.file}\n"

    def rebuild(self, plans: Mapping[str, Tuned]) -> None:
        if self._built != plans:
            self._build(plans)
        self._schedules = ""

    def rebuild_s(self, offer: Offer) -> float:
        """How long a build takes for another plan of this loop."""
        maker = self._subject.maker
        return maker.seconds_for(_sources([offer])) if isinstance(maker, Replay) else self.build_s

    def run(self, **variables: str) -> Run:
        variables[_SCHEDULES_VARIABLE] = self._schedules
        ended = self._launch.run(self._folder / "run", self._stdin, variables, self._limit_s)
        lines = ended.stdout.splitlines(keepends=True)
        kept = tuple(line for line in lines if not (self._ignore and self._ignore.search(line)))
        return Run((ended.status, kept), ended.seconds, ended.stderr)

    def measure(self) -> tuple[Run, Sequence[LoopStats]]:
        run = self.run(PCC_STATS="1", PCC_FORCE_THREADS="1")
        return run, loop_stats(run.messages)

    def _changes(self, plans: Mapping[str, Tuned]) -> dict[str, tuple[str, str]]:
        """By key, the plan that is built and the one that is wanted."""
        built = self._built or {}

        def plan(chosen: Mapping[str, Tuned], key: str) -> str:
            return chosen[key].plan if key in chosen else self._untuned[key].plans[0]

        pairs = {key: (plan(built, key), plan(plans, key)) for key in {*built, *plans}}
        return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}

    def _build(self, plans: Mapping[str, Tuned]) -> None:
        maker, start, built = self._subject.maker, time.perf_counter(), self._built
        write_tuning(self._folder / TUNING_FILE, plans)
        variables, only = {TRIAL_VARIABLE: str(self._folder)}, None
        if isinstance(maker, str):
            run_build(maker, variables)
            self._launch = Launch([*SHELL, self._subject.run or ""], Path())
        else:
            if built is not None:
                keys = (key for key in {*built, *plans} if built.get(key) != plans.get(key))
                only = _sources(self._untuned[key] for key in keys)
            made = maker.build(self._folder / "build", _ranked, variables, only)
            place = plan_copy(self._subject.named) if self._subject.run else Path()
            self._launch = launch_of(self._subject, made, place)
        offers = take_offers(self._folder)
        # Make and its kin do nothing the second time, but the journal has their commands.
        if not offers and isinstance(maker, str) and (replayed := as_replay(self._subject)):
            self._subject, self._built = replayed, None
            self._build(plans)
            return
        if self.offers and not offers:
            raise IrgraphError("the build command must recompile every time, as `make -B` does")
        kept = {
            key: offer
            for key, offer in self.offers.items()
            if only is not None and only.isdisjoint(_sources([offer]))
        }
        self.offers = dict(sorted((kept | offers).items(), key=lambda it: (it[1].file, it[1].line)))
        self._untuned = self.offers | self._untuned
        self._built, self.build_s = dict(plans), time.perf_counter() - start


def _sources(offers: Iterable[Offer]) -> set[Path]:
    return {Path(source).resolve() for offer in offers for source in offer.sources}


def _ranked(arguments: Sequence[str]) -> list[str]:
    """Only the ranker makes a ranking."""
    return ["-fml-parallelize", *arguments, "-fml-policy=model"]
