"""Telling users what happened to each loop."""
