"""The search for the fastest plans, and the store of its winners."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from irgraph.compiler.tuning import Offer, tuning_file
from irgraph.plan.plans import STYLES
from irgraph.plan.tuning import Tuned, read_tuning, write_tuning
from irgraph.report.sources import readable
from irgraph.support.errors import IrgraphError
from irgraph.tools.project.loop_stats import LoopStats, without_stats
from irgraph.tools.tune.noise import CONFIRMING_RUNS, LEAST_GAIN, is_clear_gain, seems_faster
from irgraph.tools.tune.trials import Run, Trials, family

_NEST_STYLES = {style.name for style in STYLES}
_Plans = Mapping[str, Tuned]


class Search:
    """Tunes one loop at a time, outer before inner, with the winners so far in place."""

    def __init__(self, trials: Trials, top: int, runs: int) -> None:
        self._trials, self._top, self._runs = trials, top, runs
        self._confirming = max(runs, CONFIRMING_RUNS)
        self._winners: dict[str, Tuned] = {}
        self._seen: dict[str, Offer] = {}
        self._done: dict[str, Offer] = {}

    def estimate(self) -> None:
        """Build and run once, stop on what would spoil the work, and say how long it will take."""
        print("building and running once, to see how long tuning will take", flush=True)
        self._trials.rebuild({})
        self._offers = self._trials.offers
        self._seen |= self._offers
        if not self._offers:
            raise IrgraphError(
                "no loop has plans to choose from; the build must recompile a file with such "
                "loops, with pcc -fml-parallelize and the default policy"
            )
        for store in self._stores():
            _stored(store)
        run, stats = self._trials.measure()
        _check_status(run)
        self._shares = _shares(stats, run.seconds)
        print(self._forecast(run.seconds), flush=True)

    def _forecast(self, run_s: float) -> str:
        if not (waiting := self._waiting()):
            return f"nothing to tune: no loop with other plans has {LEAST_GAIN:.0%} of the time"
        plans = sum(len(self._rivals(offer)) for offer in waiting)
        builds = [self._trials.build_s] * 2  # without threads, and with them again
        for offer in waiting:
            families = len({family(plan) for plan in (offer.plans[0], *self._rivals(offer))})
            builds += [self._trials.rebuild_s(offer)] * (families if families > 1 else 0)
        # About one plan in four seems faster at first.
        runs = 2 + self._runs * (plans + len(waiting)) + (plans // 4 + 1) * 2 * self._confirming
        return (
            f"tuning will take about {_duration(sum(builds) + runs * run_s)}:"
            f" {_counted(plans, 'more plan')} for {_counted(len(waiting), 'loop')},"
            f" in {len(builds)} builds and {runs} runs"
        )

    def run(self) -> None:
        if not self._waiting():
            return
        serial = self._learn_output()
        console = Console(stderr=True, markup=False)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        hidden = not console.is_terminal
        with Progress(*columns, console=console, redirect_stdout=False, disable=hidden) as progress:
            bar, done = progress.add_task("Timing plans"), 0
            while waiting := self._waiting():
                progress.update(bar, total=done + sum(len(self._rivals(it)) for it in waiting))
                self._tune(waiting[0], lambda: progress.advance(bar))
                done += len(self._rivals(waiting[0]))
            progress.update(bar, total=done)
        untuned = tuned = self._best
        if self._winners:  # in real builds, since a schedule may also change the code
            tuned, untuned = self._duel(self._winners, {}, "the winners", self._trials.rebuild)
            if not is_clear_gain(tuned, untuned):
                self._winners, tuned = {}, untuned
        for key, offer in self._done.items():
            plan = (
                self._winners[key].plan if key in self._winners else f"{offer.plans[0]}, as before"
            )
            print(readable(f"{offer.file}:{offer.line}: {plan}"))
        if not self._winners:
            print("no other plan is faster beyond the noise, so pcc's own plans stay")
        print(
            f"serial {serial:.3f} s, untuned {median(untuned):.3f} s, tuned {median(tuned):.3f} s"
        )

    def store(self) -> None:
        """The winners replace all earlier ones of the files that were tuned."""
        for store, here in self._stores().items() if self._done else ():
            old, files = _stored(store), {offer.file for offer in here.values()}
            kept = {key: entry for key, entry in old.items() if entry.file not in files}
            found = {key: winner for key, winner in self._winners.items() if key in here}
            if kept | found != old:
                write_tuning(store, kept | found)
                print(readable(f"wrote {store}; rebuild to use it"))

    def _stores(self) -> dict[Path, dict[str, Offer]]:
        stores: dict[Path, dict[str, Offer]] = {}
        for key, offer in self._seen.items():
            for source in offer.sources:
                stores.setdefault(tuning_file(source), {})[key] = offer
        return dict(sorted(stores.items()))

    def _learn_output(self) -> float:
        """Return the serial program's time."""
        self._trials.use_serial()
        first, second = self._trials.run(), self._trials.run()
        _check_status(first)
        if first.output != second.output:
            raise IrgraphError(
                "two serial runs print different things; name the lines that vary with --ignore"
            )
        self._expected = first.output
        return min(first.seconds, second.seconds)

    def _waiting(self) -> list[Offer]:
        """A loop that was not timed may have all the time that the others leave."""
        rest = 1 - sum(self._shares.values())
        return [
            offer
            for key, offer in self._offers.items()
            if key not in self._done and self._rivals(offer)
            if self._shares.get((offer.file, offer.line), 1 if self._winners else rest)
            >= LEAST_GAIN
        ]

    def _rivals(self, offer: Offer) -> list[str]:
        """A nest's other tiles count before lesser plans. Those that need no build come first."""
        chosen = sorted(offer.plans[1:], key=lambda plan: plan not in _NEST_STYLES)[: self._top - 1]
        families = [family(plan) for plan in offer.plans]
        return sorted(chosen, key=lambda plan: families.index(family(plan)))

    def _tune(self, offer: Offer, advance: Callable[[], None]) -> None:
        self._done[offer.key] = offer
        self._trials.use(self._winners)
        self._best = self._times(self._runs, "the best plans so far")
        for plan in self._rivals(offer):
            rival = self._winners | {offer.key: Tuned(plan, offer.file, offer.function, offer.line)}
            name = f"'{plan}' at {offer.file}:{offer.line}"
            self._trials.use(rival)
            offers = self._trials.offers
            if seems_faster(self._times(self._runs, name), self._best):
                new, self._best = self._duel(rival, self._winners, name, self._trials.use)
                if is_clear_gain(new, self._best):
                    self._winners, self._offers, self._best = rival, offers, new
                    self._seen |= offers
            advance()

    def _duel(
        self, rival: _Plans, holder: _Plans, name: str, use: Callable[[_Plans], None]
    ) -> tuple[list[float], list[float]]:
        """Fresh times of both. A machine's speed drifts, so the rival's surround the holder's."""
        half = self._confirming // 2
        use(rival)
        new = self._times(half, name)
        use(holder)
        old = self._times(self._confirming, "the best plans so far")
        use(rival)
        return new + self._times(self._confirming - half, name), old

    def _times(self, count: int, name: str) -> list[float]:
        runs = [self._trials.run() for _ in range(count)]
        if any(run.output != self._expected for run in runs):
            raise IrgraphError(
                f"the output with {name} differs from the serial program's, so nothing is stored; "
                "with -fml-fp-reductions, --ignore the lines that rounding may change"
            )
        return [run.seconds for run in runs]


def _shares(stats: Sequence[LoopStats], seconds: float) -> dict[tuple[str, int], float]:
    """By file name and line. A nest that was restructured, but ran on one thread, has no time."""
    shares: dict[tuple[str, int], float] = {}
    for loop in stats:
        place = loop.file, loop.line
        shares[place] = shares.get(place, 0) + loop.microseconds / 1e6 / seconds
    untimed = {(it.file, it.line) for it in stats if it.restructured and not it.microseconds}
    return {place: share for place, share in shares.items() if share or place not in untimed}


def _check_status(run: Run) -> None:
    if status := run.output[0]:
        messages = without_stats(run.messages).decode(errors="replace").strip()
        raise IrgraphError(f"the program ended with status {status}:\n{messages}".strip(":\n"))


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _duration(seconds: float) -> str:
    if seconds < 100:
        return _counted(max(round(seconds), 1), "second")
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:.1f} hours"


def _stored(store: Path) -> dict[str, Tuned]:
    return read_tuning(store) if store.exists() else {}
