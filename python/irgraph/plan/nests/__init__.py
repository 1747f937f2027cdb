"""Proposes new orders for affine nests. `irgraph.legality.nests.legality` has the last word on each."""
