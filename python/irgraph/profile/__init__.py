"""Profiles: what instrumented runs of a program saw in its loops."""
