"""Writes plans into the user's source, as pragmas that any OpenMP or OpenACC compiler takes."""
