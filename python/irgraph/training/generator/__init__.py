"""A seeded generator of C loop nests."""
