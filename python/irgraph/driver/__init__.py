"""The pcc and pcc++ commands."""
