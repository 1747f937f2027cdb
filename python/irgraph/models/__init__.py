"""The learned models and their shipped weights."""
