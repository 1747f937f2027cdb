"""A seeded generator of loop programs, and their comparison with clang."""
