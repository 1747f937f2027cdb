"""A clang command as data: its words, pcc's options in it, and the jobs that it comes to."""
