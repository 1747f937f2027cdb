"""An MPI call that belongs somewhere, before its arguments are settled."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Call:
    """`name`, such as MPI_Bcast, belongs in front of `line`. `draft` is a model's statement."""

    line: int
    name: bytes
    score: float = 1.0
    draft: bytes = b""
