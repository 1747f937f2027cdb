"""Writes a file whole or not at all."""

import tempfile
from pathlib import Path


def write_whole(path: Path, data: bytes) -> None:
    """An interrupted write leaves the old file as it was, and two at once do not mix."""
    with tempfile.TemporaryDirectory(prefix=".pcc-", dir=path.parent) as folder:
        draft = Path(folder, "draft")
        draft.write_bytes(data)
        draft.replace(path)
