"""Keeps results by the content that they came from, for later commands.

An entry's file is named by a few bits of its key. So the folder cannot outgrow a fixed number of
files, and needs no index, lock or clean-up. A lost or damaged entry only has to be computed again.
"""

import hashlib
import zlib
from contextlib import suppress
from pathlib import Path

from irgraph.support import toolchain
from irgraph.support.cache_folder import cache_folder
from irgraph.support.files import write_whole

_SLOTS = 8192
_LARGEST_ENTRY = 4 << 20  # bytes, compressed
_DIGEST_SIZE = hashlib.sha256().digest_size


def key_of(*parts: bytes) -> bytes:
    """Entries that another build of pcc made have other keys."""
    built = toolchain.pass_plugin().stat()
    digest = hashlib.sha256(b"%d %d" % (built.st_size, built.st_mtime_ns))
    for part in parts:
        digest.update(b" %d " % len(part) + part)
    return digest.digest()


def load(key: bytes) -> bytes | None:
    with suppress(OSError):
        if (path := _path(key)) and path.is_file():
            entry = path.read_bytes()
            if entry[:_DIGEST_SIZE] == _seal(key, packed := entry[_DIGEST_SIZE:]):
                return zlib.decompress(packed)
    return None


def store(key: bytes, data: bytes) -> None:
    packed = zlib.compress(data, 1)
    with suppress(OSError):
        if len(packed) <= _LARGEST_ENTRY and (path := _path(key)):
            write_whole(path, _seal(key, packed) + packed)


def _seal(key: bytes, packed: bytes) -> bytes:
    return hashlib.sha256(key + packed).digest()


def _path(key: bytes) -> Path | None:
    folder = cache_folder()
    return Path(folder, f"{int.from_bytes(key[:4]) % _SLOTS}.entry") if folder else None
