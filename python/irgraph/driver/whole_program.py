"""Links a second time, with objects whose loops have been threaded across files.

The user's own link has succeeded by then, so its messages are clang's, and its output stays if
anything here fails. passes/Linking does the work.
"""

import json
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from irgraph.driver import outputs
from irgraph.driver.link_inputs import holds
from irgraph.driver.linking import WAITING_LOOPS
from irgraph.invocation.jobs import Job
from irgraph.invocation.linker import LinkerCommand, read_linker_command
from irgraph.invocation.response_files import expand_response_files
from irgraph.support import cache
from irgraph.support.isolation import limited
from irgraph.support.limits import compile_limits


def link_again(jobs: Sequence[Job], scratch: Path) -> list[dict[str, Any]]:
    """The last job is the link. Return what passes/Linking/Linking.h says of the files."""
    link = jobs[-1]
    words = list(expand_response_files(link.words))
    if not (link.output and Path(link.output).is_file() and _has_waiting(words)):
        return []
    outputs.remake_inputs(jobs, link, scratch)
    if not (command := read_linker_command(words)):
        return []
    substitutes, files = limited(partial(_thread, command, scratch), compile_limits())
    for number, path in sorted(substitutes.items(), reverse=True):
        words[command.inputs[number].start : command.inputs[number].end] = [path]
    if substitutes:
        product = outputs.product_of(link, scratch / "whole-program")
        outputs.redo((), Job(tuple(words)), product, scratch)
        outputs.install(product, link.output, scratch)
    return files


def _has_waiting(words: Sequence[str]) -> bool:
    command = read_linker_command(words)
    return any(holds(Path(it.path), WAITING_LOOPS) for it in (command.inputs if command else ()))


def _thread(command: LinkerCommand, scratch: Path) -> tuple[dict[int, str], list[dict[str, Any]]]:
    """The paths of the substitutes are by the numbers of the inputs."""
    from irgraph import _native

    # An archive may be named again, so that it is searched again.
    paths = list(dict.fromkeys(it.path for it in command.inputs))
    whole = {it.path for it in command.inputs if it.is_whole}
    found, files = _native.thread_across_files(
        [(os.fsencode(path), path in whole) for path in paths],
        command.is_open,
        lambda digest: cache.load(cache.key_of(b"link", digest)) or b"",
        lambda digest, entry: cache.store(cache.key_of(b"link", digest), entry),
    )
    written = {}
    for number, data in found.items():
        # A linker script may pick its inputs by their names.
        substitute = scratch / f"input-{number}" / Path(paths[number]).name
        substitute.parent.mkdir()
        substitute.write_bytes(data)
        written[paths[number]] = str(substitute)
    inputs = enumerate(command.inputs)
    return {at: written[it.path] for at, it in inputs if it.path in written}, json.loads(files)
