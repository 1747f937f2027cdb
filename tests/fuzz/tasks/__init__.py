"""The fuzzer of recursions: see docs/internals/tasks.md."""
