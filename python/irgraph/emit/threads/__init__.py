"""Prints a `Threads` plan: a copy of the loop that runs in blocks, in front of the loop itself."""
