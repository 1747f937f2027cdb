"""A loop's `private` and `reduction` clauses, from the model and from what the loop shows."""
