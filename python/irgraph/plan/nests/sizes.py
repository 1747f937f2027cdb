"""How large a nest must be for a new order to pay."""

LEAST_CYCLES = 40_000
# The first run also pays for loading its code, so small ones wait until they add up to this.
FIRST_CYCLES = 2_000_000
# Fusion and time tiling save nothing while the data fit a core's own cache.
LARGE_BYTES = 2 << 20
LONG_STRIP = 64  # trips of a loop that has moved innermost


def least_trips(depth: int) -> int:
    """Short inner loops are best left for clang to unroll."""
    return 12 if depth else 4
