"""Tells a gain from the noise of a machine's times."""

from collections.abc import Sequence
from statistics import median

# Nobody notices less, and a loop with a smaller share of the time cannot gain it.
LEAST_GAIN = 0.03
# With this many times of each, equal plans pass `is_clear_gain` under once in a hundred tries.
CONFIRMING_RUNS = 7
_MOST_LOST_PAIRS = 1 / 8


def seems_faster(new: Sequence[float], old: Sequence[float]) -> bool:
    return median(new) < median(old) * (1 - LEAST_GAIN)


def is_clear_gain(new: Sequence[float], old: Sequence[float]) -> bool:
    """Mann and Whitney's test: nearly every new time must be below every old one."""
    lost = sum(one >= other for one in new for other in old)
    return seems_faster(new, old) and lost <= len(new) * len(old) * _MOST_LOST_PAIRS
