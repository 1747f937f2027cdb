"""What clang and the LLVM passes know about each loop, as plain data."""
