"""Proposes nests for a device, and weighs whether it pays."""
