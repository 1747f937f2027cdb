"""The user's project: its compile commands, and building its files with clang or pcc."""
