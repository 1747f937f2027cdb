"""The loop over epochs, and the checkpoint from which a stopped run goes on."""

import io
import pickle
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from irgraph.support.errors import IrgraphError
from irgraph.support.files import write_whole
from irgraph.training.process_group import ProcessGroup

VERSION = 1
_UNREADABLE = (
    zipfile.BadZipFile,
    pickle.UnpicklingError,
    EOFError,
    RuntimeError,
    LookupError,
    TypeError,
    ValueError,
)


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """The state after the last whole epoch, as tensors and numbers only.

    `run` identifies the data and settings. `parts` each have a `state_dict`.
    """

    path: Path
    run: str
    parts: Mapping[str, Any]

    def save(self, epochs_done: int) -> None:
        states = {name: part.state_dict() for name, part in self.parts.items()}
        data = io.BytesIO()
        torch.save({"version": VERSION, "run": self.run, "epochs": epochs_done, **states}, data)
        write_whole(self.path, data.getvalue())

    def restore(self) -> int:
        """Return the number of epochs done, which is 0 if there is no file yet."""
        if not self.path.exists():
            return 0
        try:
            with zipfile.ZipFile(self.path) as archive:
                if archive.testzip():  # torch would load a flipped bit
                    raise IrgraphError(f"{self.path} is damaged; delete it to start again")
            saved = torch.load(self.path, map_location="cpu", weights_only=True)
            if (version := saved["version"]) != VERSION:
                raise IrgraphError(f"{self.path} has version {version}, and this reads {VERSION}")
            if saved["run"] != self.run:
                raise IrgraphError(f"{self.path} is the checkpoint of other data or settings")
            for name, part in self.parts.items():
                part.load_state_dict(saved[name])
            return int(saved["epochs"])
        except _UNREADABLE as error:
            raise IrgraphError(f"{self.path} is not a checkpoint of irgraph train") from error


def run_epochs(
    train: Callable[[int], float],
    count: int,
    group: ProcessGroup,
    checkpoint: Checkpoint | None,
    report: Callable[[int, float], None],
) -> None:
    """Run the epochs that `checkpoint` lacks. `train` takes one's index, and returns its mean loss.

    In the first process, `report` gets each epoch's number, from 1, and that loss.
    """
    done = checkpoint.restore() if checkpoint else 0
    if checkpoint and not group.agrees_on(done):
        raise IrgraphError(f"every process must see the same checkpoint at {checkpoint.path}")
    for epoch in range(done, count):
        loss = train(epoch)
        if group.rank == 0:
            if checkpoint:
                checkpoint.save(epoch + 1)
            report(epoch + 1, loss)
