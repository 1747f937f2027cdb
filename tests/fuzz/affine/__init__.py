"""Fuzzes the restructuring of affine nests: `python -m tests.fuzz.affine`."""
