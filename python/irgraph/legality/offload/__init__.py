"""Proves that a nest may run on a device, and finds what must travel there and back."""
