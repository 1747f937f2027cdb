"""Many nests in one C file, which is much cheaper to analyse and compile than a file for each."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from irgraph.analysis.frontend import Analysis, analyse
from irgraph.plan.candidates import Contest, contests

HARNESS = Path(__file__).with_name("harness")
FLAGS = ("-O2", f"-I{HARNESS}")
NESTS_PER_UNIT = 50  # at most 64: a build names its nests in a bit mask


@dataclass(frozen=True, slots=True)
class Levels:
    """One nest's contests: the outermost, then those directly inside them, and so on."""

    contests: tuple[tuple[Contest, ...], ...]
    lines_before: int

    @property
    def lines(self) -> tuple[tuple[int, ...], ...]:
        """Counted from the nest's own first line."""
        return tuple(
            tuple(contest.loop.site.line - self.lines_before for contest in level)
            for level in self.contests
        )


def analyse_nests(path: Path, sources: Sequence[tuple[str, str]]) -> tuple[Analysis, list[Levels]]:
    """Write the (name, source) pairs to `path` and analyse it.

    Compiled with -DBUILD=name -DWANTED=mask, it exports a table of the wanted nests by that name.
    """
    entries = "".join(
        f"(WANTED >> {number} & 1) ? {name}_run : 0,\n" for number, (name, _) in enumerate(sources)
    )
    parts = ['#include "nest.h"\n', *(source for _, source in sources)]
    path.write_text("".join(parts) + f"const nest_function BUILD[] = {{\n{entries}}};\n", "utf-8")
    analysis = analyse(path, [*FLAGS, "-DWANTED=~0ULL"])

    starts = list(accumulate(part.count("\n") for part in parts))
    found = contests(analysis.loops)
    inner = {child.loop.site.id for contest in found for child in contest.inner}
    outermost: list[list[Contest]] = [[] for _ in sources]
    for contest in found:
        if contest.loop.site.id not in inner:
            outermost[bisect.bisect_left(starts, contest.loop.site.line) - 1].append(contest)
    return analysis, [
        Levels(_descend(tuple(level)), start)
        for level, start in zip(outermost, starts, strict=False)
    ]


def _descend(level: tuple[Contest, ...]) -> tuple[tuple[Contest, ...], ...]:
    if not level:
        return ()
    return (level, *_descend(tuple(child for contest in level for child in contest.inner)))
