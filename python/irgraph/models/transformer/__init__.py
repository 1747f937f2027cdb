"""The one network of the source-level models, and its four sets of weights."""
