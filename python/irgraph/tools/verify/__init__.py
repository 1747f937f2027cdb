"""`irgraph verify`: the user's program, built both ways and run under a race detector."""
