"""The search for the fastest plans, and the store of its winners."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from irgraph.compiler.tuning import Offer
from irgraph.plan.tuning import Tuned, read_tuning, write_tuning
from irgraph.support.errors import IrgraphError
from irgraph.tools.tune.trials import Trials

# Smaller differences are noise, and a loop with a smaller share of the time cannot make them.
_LEAST_GAIN = 0.03


class Search:
    """Tunes one loop at a time, outer before inner, with the winners so far in place."""

    def __init__(self, trials: Trials, top: int, runs: int) -> None:
        self._trials, self._top, self._runs = trials, top, runs
        self._winners: dict[str, Tuned] = {}
        self._seen: dict[str, Offer] = {}
        self._expected: object = None
        self.has_built = False

    def run(self) -> None:
        self._start()
        self._offers = self._prepare(self._winners)
        untuned = self._best = self._time("pcc's own plans")
        shares = self._trials.shares()
        console = Console(stderr=True, markup=False)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=console, redirect_stdout=False) as progress:
            bar, done = progress.add_task("Timing plans"), 0
            while waiting := [
                offer
                for key, offer in self._offers.items()
                if key not in self._winners
                and shares.get((offer.file, offer.line), 1) >= _LEAST_GAIN
            ]:
                progress.update(bar, total=done + sum(len(self._rivals(it)) for it in waiting))
                self._tune(waiting[0], lambda: progress.advance(bar))
                done += len(self._rivals(waiting[0]))
            progress.update(bar, total=done)
        for winner in self._winners.values():
            print(f"{winner.file}:{winner.line}: {winner.plan}")
        print(f"serial {self._serial:.3f} s, untuned {untuned:.3f} s, tuned {self._best:.3f} s")

    def store(self) -> None:
        for store in sorted({offer.store for offer in self._seen.values()}):
            here = {key: offer for key, offer in self._seen.items() if offer.store == store}
            files = {offer.file for offer in here.values()}
            kept = {key: old for key, old in _stored(store).items() if old.file not in files}
            found = {key: winner for key, winner in self._winners.items() if key in here}
            write_tuning(Path(store), kept | found)
            print(f"wrote {store}")

    def _start(self) -> None:
        """Learn what the serial program prints, and stop early on all that would spoil the work."""
        self._seen = self._trials.prepare({}, serial=True)
        self.has_built = True
        if not self._seen:
            raise IrgraphError(
                "no loop has plans to choose from; the build must recompile a file with such "
                "loops, with pcc -fml-parallelize and the default policy"
            )
        for store in {offer.store for offer in self._seen.values()}:
            _stored(store)
        first, second = self._trials.run(), self._trials.run()
        if status := first.output[0]:
            messages = first.messages.decode(errors="replace").strip()
            raise IrgraphError(f"the serial program ended with status {status}:\n{messages}")
        if first.output != second.output:
            raise IrgraphError(
                "two serial runs print different things; name the lines that vary with --ignore"
            )
        self._expected, self._serial = first.output, min(first.seconds, second.seconds)

    def _rivals(self, offer: Offer) -> list[str]:
        return list(offer.plans[1 : self._top])

    def _tune(self, offer: Offer, advance: Callable[[], None]) -> None:
        held = Tuned(offer.plans[0], offer.file, offer.function, offer.line)
        self._winners[offer.key] = held
        for plan in self._rivals(offer):
            rival = self._winners | {offer.key: replace(held, plan=plan)}
            # The machine's speed drifts, so a rival must also win against a fresh time.
            if self._beats(rival, f"'{plan}' at {offer.file}:{offer.line}"):
                self._prepare(self._winners)
                self._best = min(self._best, self._time("the best plans so far"))
                if won := self._beats(rival, f"'{plan}' at {offer.file}:{offer.line}"):
                    self._winners, (self._offers, self._best) = rival, won
            advance()

    def _beats(
        self, plans: Mapping[str, Tuned], name: str
    ) -> tuple[dict[str, Offer], float] | None:
        offers, seconds = self._prepare(plans), self._time(name)
        return (offers, seconds) if seconds < self._best * (1 - _LEAST_GAIN) else None

    def _prepare(self, plans: Mapping[str, Tuned]) -> dict[str, Offer]:
        offers = self._trials.prepare(plans)
        if not offers:
            raise IrgraphError("the build command must recompile every time, as `make -B` does")
        self._seen |= offers
        return offers

    def _time(self, name: str) -> float:
        runs = [self._trials.run() for _ in range(self._runs)]
        if any(run.output != self._expected for run in runs):
            raise IrgraphError(
                f"the output with {name} differs from the serial program's, so nothing is stored; "
                "with -fml-fp-reductions, --ignore the lines that rounding may change"
            )
        return min(run.seconds for run in runs)


def _stored(store: str) -> dict[str, Tuned]:
    return read_tuning(Path(store)) if Path(store).exists() else {}
