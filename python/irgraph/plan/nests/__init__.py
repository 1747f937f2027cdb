"""Proposes new orders for affine nests. `irgraph.nests.legality` has the last word on each."""
