"""Analyses the source that a data set holds."""

import os
from collections.abc import Sequence
from pathlib import Path

from irgraph.invocation.flags import LONE_NESTS, load_arguments
from irgraph.legality.judging import Analysis, analyse
from irgraph.training.ranker.compiling import HARNESS


def analyse_text(path: Path, source: str, flags: Sequence[str]) -> Analysis:
    """Write `source` to `path` and analyse it, with every nest if it is a generated file."""
    path.write_bytes(os.fsencode(source))
    return analyse(
        path, [*flags, "-w", f"-I{HARNESS}", "-DWANTED=~0ULL", *load_arguments(LONE_NESTS)]
    )
