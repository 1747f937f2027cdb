"""Runs compilers on changed versions of the file, to learn what its text alone does not show."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from irgraph.support import toolchain
from irgraph.tools.annotate.tokens import decoded, encoded

_FOLDER = "-working-directory="
# For a device's code clang would run the vendor's tools, from wherever the flags say they are.
HOST_ONLY = "--offload-host-only"


@dataclass(frozen=True, slots=True)
class Compiler:
    source: Path
    flags: tuple[str, ...]

    def run(self, text: str, *more: str) -> str | None:
        """What clang prints with `text` in place of the file, or None if it fails."""
        return self._run(str(toolchain.clang()), text, [*self.flags, *more])

    def checks(self, switch: str) -> dict[str, Callable[[str], bool]]:
        """For each compiler at hand that has the `switch`, whether a text builds with it."""

        def builds(program: str, flags: Sequence[str], text: str) -> bool:
            return self._run(program, text, [*flags, switch, "-O0", "-S"]) is not None

        found: dict[str, Callable[[str], bool]] = {}
        if switch == "-fopenmp":
            found["clang"] = partial(builds, str(toolchain.clang()), self.flags)
        if gcc := shutil.which("gcc"):
            flags = [flag for flag in self.flags if not flag.startswith((_FOLDER, HOST_ONLY, "-W"))]
            found["GCC"] = partial(builds, gcc, flags)
        return found

    def _run(self, program: str, text: str, flags: Sequence[str]) -> str | None:
        folders = [flag.removeprefix(_FOLDER) for flag in self.flags if flag.startswith(_FOLDER)]
        with stand_in(self.source, encoded(text)) as (copy, beside):
            command = [program, *beside, *flags, "-w", str(copy), "-o", "-"]
            start = folders[-1] if folders else None
            done = subprocess.run(command, cwd=start, capture_output=True, check=False)
        return None if done.returncode else decoded(done.stdout)


@contextmanager
def stand_in(source: Path, text: bytes) -> Iterator[tuple[Path, list[str]]]:
    """A temporary file that holds `text`, and the flags that find the headers beside `source`."""
    beside = source.absolute().parent
    with tempfile.TemporaryDirectory(prefix="irgraph-") as folder:
        # As deep as the source, so that "../x.h" cannot find a stranger's temporary file.
        copy = Path(folder, *beside.resolve().parts[1:], source.name)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(text)
        yield copy, ["-iquote", str(beside)]
