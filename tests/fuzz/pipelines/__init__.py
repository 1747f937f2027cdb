"""The fuzzer of pipelines."""
