"""Prints an offloaded nest: its kernels for the device, and the host's code that tries them."""
