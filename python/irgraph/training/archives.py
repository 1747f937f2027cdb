"""The container of most data sets: NumPy arrays in a zip archive, with no pickles."""

import io
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from irgraph.support.errors import IrgraphError
from irgraph.support.files import write_whole


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    archive = io.BytesIO()
    np.savez_compressed(archive, **arrays)
    write_whole(path, archive.getvalue())


@contextmanager
def opened(path: Path, model: str) -> Iterator[Mapping[str, Any]]:
    """A missing or malformed value in the block shows that this is no data set for `model`."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            yield arrays
    except OSError as error:
        raise IrgraphError(f"cannot read the data set {path}: {error.strerror}") from error
    except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise IrgraphError(
            f"{path} is not a data set written by irgraph corpus --model {model}"
        ) from error
