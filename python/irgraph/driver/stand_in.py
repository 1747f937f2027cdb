"""Whether clang 22 may stand in for a project's compiler.

It may for a plain GCC or clang that builds for this machine. A cross compiler or a wrapper has a
target, headers, libraries or flags of its own, and can have any name, so the program is asked.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Literal

from irgraph.support import toolchain

# gfortran and the drivers of other languages answer as gcc does.
_C_DRIVER = r"(?:.*-)?(?:g?cc|[cg]\+\+|clang(?:\+\+)?)(?:-[\d.]+)?"
_QUESTION = ("-v", "-E", "-xc", os.devnull)
_HOST = r"^Target: x86_64-(?:\w+-)?linux(?:-gnu)?$"
# Flags and folders that come from a file beside the compiler.
_CONFIGURED = r"^(?:Reading specs from|Configuration file:) "
# What a plain GCC makes of the question, with those defaults that its own build may choose.
_GCC_OPTIONS = r"^COLLECT_GCC_OPTIONS=(?:'(?:-v|-E|-shared-libgcc|-m(?:tune|arch)=[\w-]+)' ?)+$"


def native_language(compiler: str) -> Literal["c", "c++"] | None:
    """The language that it links for, or None if it must run itself."""
    if not (found := _behind_ccache(compiler)):
        return None
    real = found.resolve()
    if _is_ours(found, real) or (re.fullmatch(_C_DRIVER, real.name) and _is_plain(found, real)):
        return "c++" if "++" in found.name + real.name else "c"
    return None


def _behind_ccache(compiler: str) -> Path | None:
    """A link to ccache stands for the next program of its name on PATH."""
    others = (shutil.which(Path(compiler).name, path=folder) for folder in os.get_exec_path())
    if not (first := shutil.which(compiler)):
        return None
    if Path(first).resolve().name != "ccache":
        return Path(first)
    paths = (Path(other) for other in others if other)
    return next((path for path in paths if path.resolve().name != "ccache"), None)


def _is_ours(found: Path, real: Path) -> bool:
    if real.name in ("pcc", "pcc++"):
        return real.parent == Path(sys.argv[0]).parent
    # clang takes a target, and the name of a file of flags, from what its own name starts with.
    is_bare = re.fullmatch(r"(?:cc|c\+\+|clang(?:\+\+)?)(?:-[\d.]+)?", found.name) is not None
    return is_bare and real == toolchain.clang().resolve()


def _is_plain(found: Path, real: Path) -> bool:
    with real.open("rb") as file:
        if file.read(4) != b"\x7fELF":  # a script is a wrapper, and is not run unasked
            return False
    done = subprocess.run(
        [found, *_QUESTION],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=os.environ | {"LC_ALL": "C"},
        check=False,
    )
    answer = os.fsdecode(done.stderr)

    def says(pattern: str) -> re.Match[str] | None:
        return re.search(pattern, answer, re.MULTILINE)

    # Without the system's headers on its list, it has a sysroot.
    folders = {os.path.realpath(name) for name in re.findall(r"^ (/.*)$", answer, re.MULTILINE)}
    if done.returncode or not says(_HOST) or says(_CONFIGURED) or "/usr/include" not in folders:
        return False
    # Both name the program that did the work, which for a wrapper is another.
    if says(_GCC_OPTIONS):
        worker = says(r"^COLLECT_GCC=(.*)$")
    else:
        worker = says(r"^[\w ]*clang version ") and says(r'^ "(.*?)" -cc1 ')
    return worker is not None and Path(worker[1]).resolve() == real
