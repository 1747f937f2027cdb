"""A fuzzer of loops with ordered effects, serial heads and cold paths."""
