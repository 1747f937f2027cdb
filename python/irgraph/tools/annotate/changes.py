"""Hands a changed file back, as a diff or in its own place."""

import difflib
import io
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from irgraph.support.errors import IrgraphError


def unified_diff(path: Path, old: bytes, new: bytes) -> bytes:
    """For `patch -p1` or `git apply` in the working folder, or in `/` if the file is not there."""
    real = path.resolve()
    name = os.fsencode(real.relative_to(Path.cwd() if real.is_relative_to(Path.cwd()) else "/"))
    name += b"\t" * (b" " in name)
    versions = [io.BytesIO(each).readlines() for each in (old, new)]
    lines = difflib.diff_bytes(
        difflib.unified_diff, versions[0], versions[1], b"a/" + name, b"b/" + name
    )
    unfinished = b"\n\\ No newline at end of file\n"
    return b"".join(line if line.endswith(b"\n") else line + unfinished for line in lines)


def replace_file(path: Path, old: bytes, new: bytes) -> None:
    """At any moment the file is wholly `old` or wholly `new`. A symbolic link is followed."""
    real = path.resolve()
    status = real.stat()
    if not (os.access(real, os.W_OK) and status.st_mode & 0o222):
        raise IrgraphError(f"{path} is read-only")
    if status.st_nlink > 1:
        raise IrgraphError(f"{path} has other hard links, which replacing it would leave behind")
    with tempfile.TemporaryDirectory(prefix=".irgraph-", dir=real.parent) as folder:
        copy = Path(folder, real.name)
        with copy.open("wb") as stream:
            stream.write(new)
            stream.flush()
            os.fsync(stream.fileno())
        with suppress(PermissionError):
            os.chown(copy, status.st_uid, status.st_gid)
        shutil.copystat(real, copy)
        os.utime(copy)  # so that builds see the change
        if real.read_bytes() != old:
            raise IrgraphError(f"{path} changed while it was analysed, and is left as it is")
        copy.replace(real)
