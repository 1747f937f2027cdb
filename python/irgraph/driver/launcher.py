"""`pcc [-fml-...] [ccache] COMPILER ARGUMENTS`, which is how CMake calls a launcher."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from irgraph.invocation.arguments import COMPILER_NAME, FORTRAN_NOTE, is_fortran, is_ours
from irgraph.invocation.options import parse_options
from irgraph.support import process

_LAUNCHED_NAME = rf"(?:.*/)?(?!-)(?:{COMPILER_NAME}|[\w.-]*cache(?:-[\d.]+)?)"
# clang's inputs may have the permission to execute too: objects, shared libraries and sources.
_PROGRAM_START = rb"(?s)#!|\x7fELF.{12}[\x02\x03]\x00"
_LIBRARY_NAME = r"\.(?:so(?:\.[\w.]+)?|node|dylib)$"
# The project chose its flags for the compiler that it named.
_TOLERANCE = (
    *("--start-no-unused-arguments", "-Wno-unknown-warning-option"),
    *("-Wno-ignored-optimization-argument", "--end-no-unused-arguments"),
)


def without_compiler(program: str, arguments: list[str], *, cxx: bool) -> tuple[list[str], bool]:
    """Clang stands in for a named compiler, so that one compiler makes all of a target's code.

    Return clang's arguments and whether it is clang++, or else become the command that was named.
    """
    at = next(at for at, word in enumerate(arguments) if not is_ours(word))
    if not _is_launched(arguments[at], arguments):
        return arguments, cxx
    from irgraph.driver.stand_in import native_language

    end = at
    if Path(arguments[at]).name == "ccache":  # its own settings may follow
        end += 1
        while end < len(arguments) - 1 and re.match(r"\w+=", arguments[end]):
            end += 1
    compiler = arguments[min(end, len(arguments) - 1)]
    if not (language := native_language(compiler)):
        plain = parse_options(arguments).clang_arguments
        if list(plain) != arguments:
            notes = [f"{name} {FORTRAN_NOTE}" for name in filter(is_fortran, plain)]
            for note in notes or [
                f"building without threads: clang cannot stand in for {compiler}"
            ]:
                process.say(f"{program}: note: {note}")
        process.become(plain)
    words, cxx = [*arguments[:at], *_TOLERANCE, *arguments[end + 1 :]], language == "c++"
    if end > at:
        # ccache would take a compiler's name among pcc's arguments for a second source.
        own = Path(sys.argv[0]).with_name("pcc++" if cxx else "pcc")
        process.become([*arguments[at:end], str(own), *words])
    return words, cxx


def _is_launched(word: str, arguments: Sequence[str]) -> bool:
    """Whether the first argument is a program to run, and not an option or an input of clang's."""
    if word.startswith(("-", "@")) or re.search(_LIBRARY_NAME, word):
        return False
    is_named = re.fullmatch(_LAUNCHED_NAME, word) is not None
    if "/" not in word:
        from shutil import which

        return is_named and not os.path.lexists(word) and which(word) is not None
    if not (os.access(word, os.X_OK) and Path(word).is_file()):
        return False
    # `pcc ./prog prog.c` has only lost its `-o`, and the linker will say so.
    return is_named or ((word.startswith("/") or "-c" in arguments) and _is_program(Path(word)))


def _is_program(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1024)
    # Of position-independent files, only a program names its loader, just after the headers.
    is_library = start[:4] == b"\x7fELF" and start[16:17] == b"\x03" and b"/ld-" not in start
    return re.match(_PROGRAM_START, start) is not None and not is_library
