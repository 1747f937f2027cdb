"""Data sets, training and scores, in a folder for each task. No compile imports it."""
