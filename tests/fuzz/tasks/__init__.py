"""The fuzzer of recursions: see docs/internals/testing.md."""
