"""Affine loop nests: their statements, their dependences, and which new orders are legal."""
