"""What a weights file says of its network, and where the shipped ones are."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

SHAPE_KEY = "irgraph.shape"
VOCABULARY_KEY = "irgraph.vocabulary"


class Task(StrEnum):
    LANGUAGE = "monocoder"
    CLAUSES = "monocoder-openmp"
    MPI = "mpi-rical"
    DIRECTIVES = "hpcl"

    @property
    def version(self) -> str:
        """Changes with the marks, the slots, the windows or the network's inputs."""
        return f"{self}-1"

    @property
    def shipped(self) -> Path:
        return Path(__file__).with_name(f"{self}.onnx")


@dataclass(frozen=True, slots=True)
class Shape:
    """Heads share `key_heads` sets of keys and values. `tied` reads out through the embedding."""

    width: int
    layers: int
    heads: int
    key_heads: int
    context: int
    tied: bool = True

    @property
    def head_width(self) -> int:
        return self.width // self.heads
