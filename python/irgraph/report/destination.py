"""Where a report goes: it is written whole or not at all, and never over a source."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from irgraph.support.errors import IrgraphError
from irgraph.support.files import write_whole

_HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".inc")


@dataclass(frozen=True, slots=True)
class Destination:
    """A report of this kind usually has one of the `suffixes`, and always begins with `start`."""

    path: Path
    suffixes: tuple[str, ...]
    start: str

    @property
    def is_stream(self) -> bool:
        return self.path.is_char_device() or self.path.is_fifo()

    def check(self, sources: Iterable[Path]) -> None:
        """Any file might be included by a source, so only what looks like a report is replaced."""
        real = self.path.resolve()
        if self.is_stream:
            return
        if real.is_dir():
            raise self._refusal("it is a folder")
        if not real.parent.is_dir():
            raise self._refusal(f"there is no folder {real.parent}")
        if not real.exists():
            return
        if real.suffix in _HEADER_SUFFIXES or real in {source.resolve() for source in sources}:
            raise self._refusal("it is a source file")
        with real.open("rb") as old:
            head = old.read(len(self.start))
        if real.suffix not in self.suffixes and head not in (b"", self.start.encode()):
            raise self._refusal("it exists, and is not an earlier report")

    def write(self, text: str) -> None:
        real = self.path.resolve()
        try:
            if self.is_stream:
                self.path.write_bytes(text.encode())
                return
            write_whole(real, text.encode())
        except OSError as error:
            raise self._refusal(str(error.strerror)) from error

    def _refusal(self, cause: str) -> IrgraphError:
        return IrgraphError(f"cannot write the report to {self.path}: {cause}")
