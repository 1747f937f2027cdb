"""Where the cache and the journal are. Every compile loads this, so it needs no slow module."""

import os


def cache_folder() -> str | None:
    """Verdicts decide what is legal, so a folder that another user could write to is not used."""
    base = os.environ.get("XDG_CACHE_HOME") or f"{os.environ.get('HOME') or '.'}/.cache"
    folder = os.environ.get("PCC_CACHE_DIR", f"{base}/pcc")
    if not folder.startswith("/"):
        return None
    os.makedirs(folder, 0o700, exist_ok=True)
    status = os.stat(folder)
    return folder if status.st_uid == os.geteuid() and not status.st_mode & 0o022 else None
