"""Program graphs, learned models and the pcc compiler driver."""

VERSION = "0.1.0"  # as in pyproject.toml
