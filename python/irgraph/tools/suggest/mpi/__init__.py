"""Where MPI calls belong, their arguments, and a trial of the result."""
