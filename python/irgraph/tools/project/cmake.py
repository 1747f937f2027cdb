"""What a CMake folder shows of how it was configured."""

import re
from contextlib import suppress
from pathlib import Path

from irgraph.report.sources import note

_TOOLCHAIN = b"pcc-toolchain.cmake"


def note_ignored_toolchain(folder: Path) -> None:
    """CMake reads a toolchain file only in a new folder. A later one just stays in its cache."""
    with suppress(OSError):
        cache = (folder / "CMakeCache.txt").read_bytes()
        is_named = re.search(rb"(?m)^CMAKE_TOOLCHAIN_FILE:\w+=.*%s" % re.escape(_TOOLCHAIN), cache)
        systems = folder.glob("CMakeFiles/*/CMakeSystem.cmake")
        if is_named and not any(_TOOLCHAIN in path.read_bytes() for path in systems):
            note(
                f"CMake has ignored pcc's toolchain file, since {folder} was configured before"
                " without it. That build has no threads: delete the folder, and configure again"
            )
