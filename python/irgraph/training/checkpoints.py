"""The state of a training run after its last whole epoch. It holds tensors and numbers only."""

import io
import pickle
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from irgraph.support.errors import IrgraphError
from irgraph.support.files import write_whole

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
    """`run` identifies the data and settings. `parts` each have a `state_dict`."""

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
