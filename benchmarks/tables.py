"""Speed-ups as Markdown and as a chart. Run it on results of `--json` to join or redraw them.

python benchmarks/tables.py first.json second.json --chart speed.svg
"""

import argparse
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from statistics import geometric_mean, median

from measuring import DIFFERS, STOPPED, Result

VERSION = 2
MEAN = "Geometric mean"


@dataclass(frozen=True, slots=True)
class Table:
    """The first compiler is the baseline.

    Those that are `inexact` may print other bits, and count with the time limit if they pass it.
    Those that are `threaded` get a column for the share of time on threads. A program has no
    result for a compiler that does not apply to it. Under load the best time is one that escaped
    the load, so there the median counts.
    """

    compilers: Sequence[str]
    inexact: Sequence[str]
    loaded: bool
    programs: dict[str, Mapping[str, Result]] = field(default_factory=dict)
    free_load: bool = False
    threaded: Sequence[str] = ()
    titles: dict[str, str] = field(default_factory=dict)

    def title(self, program: str) -> str:
        return self.titles.get(program, Path(program).stem)

    def counts(self, name: str, result: Result) -> bool:
        return result.fault is None or (result.fault in (DIFFERS, STOPPED) and name in self.inexact)

    def seconds(self, result: Result) -> float:
        return median(result.seconds) if self.loaded else min(result.seconds)

    def speedup(self, program: str, name: str) -> float | None:
        results = self.programs[program]
        baseline, result = results[self.compilers[0]], results.get(name)
        if baseline.fault or not result or not self.counts(name, result):
            return None
        return self.seconds(baseline) / self.seconds(result)

    def speedups(self, name: str, programs: Iterable[str]) -> list[float]:
        return [ratio for program in programs if (ratio := self.speedup(program, name))]

    def groups(self) -> dict[str, list[str]]:
        """The programs of each mean: all, then those of each compiler that applies only to some."""
        groups = {MEAN: list(self.programs)}
        for name in self.compilers:
            some = [program for program, results in self.programs.items() if name in results]
            if some and some not in groups.values():
                groups[f"{MEAN} of the {len(some)} with {name}"] = some
        return groups

    def mean(self, name: str, programs: Sequence[str]) -> float | None:
        ratios = self.speedups(name, programs)
        applies = all(name in self.programs[program] for program in programs)
        return geometric_mean(ratios) if ratios and applies else None

    def report(
        self, rows: Iterable[tuple[str, Mapping[str, Result]]], settings: argparse.Namespace
    ) -> None:
        """Print and save each row as it comes, so that an interrupted run loses only one."""
        print_head([*self.compilers, *(f"{name} on threads" for name in self.threaded)])
        for program, results in rows:
            self.programs[program] = results
            cells = [self._cell(program, name) for name in self.compilers]
            shares = [results[name].share if name in results else None for name in self.threaded]
            cells += ["" if share is None else f"{share:.0%}" for share in shares]
            print_row(self.title(program), cells)
            if settings.json:
                self.write(settings.json)
        self._print_foot()
        if settings.chart:
            self.draw(settings.chart)

    def print_faults(self) -> int:
        """Return the exit status."""
        faults = [
            f"{program} with {name}: {result.fault}"
            for program, results in self.programs.items()
            for name, result in results.items()
            if not self.counts(name, result)
        ]
        print("", *faults or ["No faults."], sep="\n")
        return 1 if faults else 0

    def _print_foot(self) -> None:
        blanks = [""] * len(self.threaded)
        for title, programs in self.groups().items():
            print_row(title, [self._mean_cell(name, programs) for name in self.compilers] + blanks)
        least = (min(self.speedups(name, self.programs), default=0) for name in self.compilers)
        print_row("Worst", [f"{ratio:.2f}x" if ratio else "none" for ratio in least] + blanks)
        print("\nPeak memory, MB\n")
        print_head(self.compilers)
        for program, results in self.programs.items():
            peaks = (results.get(name, Result()).megabytes for name in self.compilers)
            print_row(self.title(program), [f"{peak:.1f}" if peak else "" for peak in peaks])

    def _is_bound(self, name: str, programs: Iterable[str]) -> bool:
        """Whether a time limit stands in for a time, so that the true speed-up is lower."""
        results = (self.programs[program].get(name, Result()) for program in programs)
        return name in self.inexact and any(
            result.fault == STOPPED and len(result.seconds) == 1 for result in results
        )

    def _ratio(self, ratio: float, name: str, programs: Iterable[str]) -> str:
        return f"{'under ' if self._is_bound(name, programs) else ''}{ratio:.2f}x"

    def _cell(self, program: str, name: str) -> str:
        result, ratio = self.programs[program].get(name), self.speedup(program, name)
        if not result:
            return ""
        if result.fault != DIFFERS and not self.counts(name, result):
            return "FAILED"
        timing = (
            f"{'over ' if self._is_bound(name, [program]) else ''}{self.seconds(result):#.4g} s"
        )
        if not self.counts(name, result):
            return f"{timing}, OUTPUT DIFFERS"
        if not ratio or name == self.compilers[0]:
            return timing
        note = ", other bits" if result.fault == DIFFERS else ""
        return f"{timing}, {self._ratio(ratio, name, [program])}{note}"

    def _mean_cell(self, name: str, programs: Sequence[str]) -> str:
        if not (mean := self.mean(name, programs)):
            return ""
        count = len(self.speedups(name, programs))
        coverage = "" if count == len(programs) else f" ({count} of {len(programs)})"
        return self._ratio(mean, name, programs) + coverage

    def _bar_label(self, name: str, programs: Sequence[str]) -> str:
        applies = all(name in self.programs[program] for program in programs)
        return self._mean_cell(name, programs) or ("failed" if applies else "")

    def write(self, path: Path) -> None:
        path.write_text(json.dumps({"version": VERSION, **asdict(self)}, indent=1))

    def draw(self, path: Path) -> None:
        """Bars from 1x, on a logarithmic axis, so that a loss is as long as an equal gain."""
        import matplotlib

        matplotlib.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "pcc"}
        matplotlib.rcParams["text.parse_math"] = False
        from matplotlib.figure import Figure
        from matplotlib.ticker import LogLocator

        rivals, means = self.compilers[1:], self.groups()
        groups = [[program] for program in self.programs] + list(means.values())
        titles = [*map(self.title, self.programs), *(it.replace(" of ", " of\n") for it in means)]
        rows = len(groups)
        figure = Figure(figsize=(8, 1 + rows * (0.08 + 0.11 * len(rivals))), layout="constrained")
        axes, height = figure.subplots(), 0.8 / max(len(rivals), 1)
        for row in range(0, rows, 2):
            axes.axhspan(row - 0.5, row + 0.5, color="0.95", zorder=0)
        for number, name in enumerate(rivals):
            widths = [(self.mean(name, group) or 1) - 1 for group in groups]
            places = [row - 0.4 + (number + 0.5) * height for row in range(rows)]
            bars = axes.barh(places, widths, height, left=1, label=name)
            labels = [self._bar_label(name, group) for group in groups]
            axes.bar_label(bars, labels, padding=2, fontsize=7)
        axes.use_sticky_edges = False
        axes.margins(x=0.12)
        axes.axhline(len(self.programs) - 0.5, color="black", linewidth=0.8)
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}x")
        axes.xaxis.set_minor_locator(LogLocator(base=2, subs=[1.5]))
        axes.xaxis.set_minor_formatter("{x:.2g}x")
        axes.set_xlabel(f"Speed-up over {self.compilers[0]}")
        axes.set_yticks(range(rows), titles)
        axes.set_ylim(rows - 0.5, -0.5)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.grid(axis="x", alpha=0.3)
        figure.legend(loc="outside upper center", ncols=max(len(rivals), 1))
        figure.savefig(
            path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else {}
        )


def add_output_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", type=Path, help="write every run's time here")
    parser.add_argument("--chart", type=Path, help="an SVG file to write")


def print_head(columns: Sequence[str]) -> None:
    print_row("Program", columns)
    print_row("---", ["---:"] * len(columns))


def print_row(first: str, cells: Sequence[str]) -> None:
    print(f"| {first:20} | " + " | ".join(f"{text:>17}" for text in cells) + " |", flush=True)


def read_table(path: Path) -> Table:
    document = json.loads(path.read_bytes())
    if document.pop("version") != VERSION:
        raise ValueError("it has another version")
    programs = {
        program: {name: Result(**result) for name, result in results.items()}
        for program, results in document["programs"].items()
    }
    return Table(**document | {"programs": programs})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path)
    add_output_options(parser)
    settings, tables = parser.parse_args(), []
    for path in settings.results:
        try:
            tables.append(read_table(path))
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            parser.error(f"cannot read {path}: {error}")
    if len({(*table.compilers, table.loaded, table.free_load) for table in tables}) > 1:
        parser.error("the files differ in their compilers, or in the load")
    rows = {program: results for table in tables for program, results in table.programs.items()}
    titles = {program: title for table in tables for program, title in table.titles.items()}
    replace(tables[0], programs={}, titles=titles).report(rows.items(), settings)


if __name__ == "__main__":
    main()
