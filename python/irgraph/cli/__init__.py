"""The irgraph command."""
