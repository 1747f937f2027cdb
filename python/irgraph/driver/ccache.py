"""Tells ccache of the inputs that neither the command line nor the source shows.

ccache hashes what `-E` prints, and the files that its line markers name.
"""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import irgraph
from irgraph.invocation.options import Options
from irgraph.support import toolchain
from irgraph.support.process import Child, write_output


def is_asking() -> bool:
    return bool(own_command())


def own_command() -> tuple[str, ...]:
    """That of ccache, if it runs this one, perhaps through a wrapper such as mpicc."""
    process = os.getppid()
    with suppress(OSError):  # another user's process
        while process > 1:
            if Path(f"/proc/{process}/exe").readlink().name == "ccache":
                return tuple(os.fsdecode(Path(f"/proc/{process}/cmdline").read_bytes()).split("\0"))
            process = int(Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()[1])
    return ()


def preprocess(clang: str, options: Options) -> int:
    status = Child([clang, *options.clang_arguments]).wait()
    output = _output(options.words)
    if status == 0 and output:
        with output.open("ab") as file:
            file.write(_trailer(options))
    elif status == 0:
        write_output(_trailer(options))
    return status


def withhold_output(options: Options) -> bool:
    """If ccache is waiting for this compile, remove its output, and return True.

    That is the one way to keep a success out of the cache: finding no output, ccache stores
    nothing and runs the command again, uncached.
    """
    words = options.words
    output = _output(words)
    if not output or {"-c", "-S"}.isdisjoint(words) or output.is_char_device() or not is_asking():
        return False
    output.unlink(missing_ok=True)
    return True


def _output(words: Sequence[str]) -> Path | None:
    """ccache always names it last, in a word of its own."""
    names = [name for word, name in pairwise(words) if word == "-o"]
    return Path(names[-1]) if names else None


def fingerprint(options: Options) -> str:
    digest = hashlib.sha256()
    for path in _users_files(options):
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    for status in map(Path.stat, _installed_files()):
        digest.update(b"%d %d\n" % (status.st_size, status.st_mtime_ns))
    if options.profile_generate:  # the object names its sources and profiles by absolute paths
        digest.update(bytes(Path.cwd()))
    if _must_miss(options):
        digest.update(os.urandom(16))
    return digest.hexdigest()


def _must_miss(options: Options) -> bool:
    """A hit would write no report, and a profile goes stale with edits to any file."""
    from irgraph.compiler.tuning import TRIAL_VARIABLE

    return bool(options.report or options.profile_use) or TRIAL_VARIABLE in os.environ


def _trailer(options: Options) -> bytes:
    # ccache's direct mode skips `-E`, and could not see that a tuning file has appeared.
    marked = [toolchain.library("pcc_no_direct_mode.h"), *_users_files(options)]
    # A missing file ends direct mode under any `sloppiness`.
    if _must_miss(options) or options.profile_generate:
        marked.append(marked[0].with_name("never-cached.h"))
    markers = b"".join(b'# 1 "%s" 1\n' % os.fsencode(path) for path in marked)
    return b"\n%s/* pcc %s */\n" % (markers, fingerprint(options).encode())


def _users_files(options: Options) -> list[Path]:
    from irgraph.compiler.tuning import tuning_file

    sources = filter(os.path.isfile, options.words)
    found = dict.fromkeys([options.machine, options.weights, *map(tuning_file, sources)])
    return [path for path in found if path and path.is_file()]


def _installed_files() -> list[Path]:
    found = (path for folder in irgraph.__path__ for path in Path(folder).rglob("*.*"))
    return [toolchain.clang(), *sorted(path for path in found if path.suffix != ".pyc")]
