"""Speed-ups as Markdown and as a chart. Run it on results of `compare.py --json` to join them.

python benchmarks/tables.py first.json second.json --chart speed.svg
"""

import argparse
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import geometric_mean, median

from measuring import DIFFERS, Result

VERSION = 2


@dataclass(frozen=True, slots=True)
class Table:
    """The first compiler is the baseline. Those that are `inexact` may print other bits.

    Under load the best time is one that escaped the load, so there the median counts.
    """

    compilers: Sequence[str]
    inexact: Sequence[str]
    loaded: bool
    programs: dict[str, Mapping[str, Result]]

    def counts(self, name: str, result: Result) -> bool:
        return result.fault is None or (result.fault == DIFFERS and name in self.inexact)

    def seconds(self, result: Result) -> float:
        return median(result.seconds) if self.loaded else min(result.seconds)

    def speedup(self, program: str, name: str) -> float | None:
        baseline, result = self.programs[program][self.compilers[0]], self.programs[program][name]
        if baseline.fault or not self.counts(name, result):
            return None
        return self.seconds(baseline) / self.seconds(result)

    def speedups(self, name: str) -> list[float]:
        return [ratio for program in self.programs if (ratio := self.speedup(program, name))]

    def print_head(self) -> None:
        print_row("Program", self.compilers)
        print_row("---", ["---:"] * len(self.compilers))

    def print_program(self, program: str) -> None:
        print_row(Path(program).stem, [self._cell(program, name) for name in self.compilers])

    def print_foot(self) -> None:
        print_row("Geometric mean", [self._mean(name) for name in self.compilers])
        least = (min(self.speedups(name), default=0) for name in self.compilers)
        print_row("Worst", [f"{ratio:.2f}x" if ratio else "none" for ratio in least])
        print("\nPeak memory, MB\n")
        self.print_head()
        for program, results in self.programs.items():
            print_row(Path(program).stem, [f"{each.megabytes:.1f}" for each in results.values()])

    def faults(self) -> list[str]:
        return [
            f"{program} with {name}: {result.fault}"
            for program, results in self.programs.items()
            for name, result in results.items()
            if not self.counts(name, result)
        ]

    def _cell(self, program: str, name: str) -> str:
        result, ratio = self.programs[program][name], self.speedup(program, name)
        if result.fault not in (None, DIFFERS):
            return "FAILED"
        timing = f"{self.seconds(result):#.4g} s"
        if not self.counts(name, result):
            return f"{timing}, OUTPUT DIFFERS"
        note = ", other bits" if result.fault else ""
        return timing if not ratio or name == self.compilers[0] else f"{timing}, {ratio:.2f}x{note}"

    def _mean(self, name: str) -> str:
        ratios, count = self.speedups(name), len(self.programs)
        coverage = "" if len(ratios) == count else f" ({len(ratios)} of {count})"
        return f"{geometric_mean(ratios):.2f}x{coverage}" if ratios else "none"

    def write(self, path: Path) -> None:
        path.write_text(json.dumps({"version": VERSION, **asdict(self)}, indent=1))

    def draw(self, path: Path) -> None:
        """Bars from 1x, on a logarithmic axis, so that a loss is as long as an equal gain."""
        import matplotlib

        matplotlib.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "pcc"}
        matplotlib.rcParams["text.parse_math"] = False
        from matplotlib.figure import Figure
        from matplotlib.ticker import LogLocator

        rivals, rows = self.compilers[1:], len(self.programs) + 1
        figure = Figure(figsize=(8, 1 + rows * (0.06 + 0.09 * len(rivals))), layout="constrained")
        axes, height = figure.subplots(), 0.8 / max(len(rivals), 1)
        for number, name in enumerate(rivals):
            ratios = [self.speedup(program, name) or 1 for program in self.programs]
            ratios.append(geometric_mean(self.speedups(name) or [1]))
            places = [row - 0.4 + (number + 0.5) * height for row in range(rows)]
            axes.barh(places, [ratio - 1 for ratio in ratios], height, left=1, label=name)
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}x")
        axes.xaxis.set_minor_locator(LogLocator(base=2, subs=[1.5]))
        axes.xaxis.set_minor_formatter("{x:.2g}x")
        axes.set_xlabel(f"Speed-up over {self.compilers[0]}")
        axes.set_yticks(range(rows), [*(Path(it).stem for it in self.programs), "Geometric mean"])
        axes.set_ylim(rows - 0.5, -0.5)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.grid(axis="x", alpha=0.3)
        figure.legend(loc="outside upper center", ncols=max(len(rivals), 1))
        figure.savefig(
            path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else {}
        )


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
    parser.add_argument("--chart", type=Path, help="an SVG file to write")
    settings, tables = parser.parse_args(), []
    for path in settings.results:
        try:
            tables.append(read_table(path))
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            parser.error(f"cannot read {path}: {error}")
    joined = tables[0]
    for table in tables[1:]:
        if (table.compilers, table.loaded) != (joined.compilers, joined.loaded):
            parser.error("the files differ in their compilers, or in the load")
        joined.programs.update(table.programs)
    joined.print_head()
    for program in joined.programs:
        joined.print_program(program)
    joined.print_foot()
    if settings.chart:
        joined.draw(settings.chart)


if __name__ == "__main__":
    main()
