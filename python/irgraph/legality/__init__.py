"""Every decision in Python on what is allowed. Nothing here weighs speed."""
