"""Reads the loops of a JSON report."""


def obstacle_of(loop):
    """The code of what keeps its iterations from running in any order, if anything does."""
    return loop["ordered"]["obstacle"] if loop["ordered"] else (loop["reason"] or {}).get("code")
