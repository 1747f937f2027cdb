"""A seeded generator of C loop nests."""

# Importing them fills the registry.
from irgraph.training.ranker.generator import composed, families, ordered

__all__ = ["composed", "families", "ordered"]
