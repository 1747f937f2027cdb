"""C for the kinds of plan that print an affine nest's statements anew."""
