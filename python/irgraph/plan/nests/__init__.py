"""Proposes new orders for affine nests. `legality.nests` has the last word on each."""
