"""Prints a restructured nest as C functions, and the call that stands in front of its loops."""
