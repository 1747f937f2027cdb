"""Links a second time, with objects whose loops have been threaded across files.

The user's own link has succeeded by then, so its messages are clang's, and its output stays if
anything here fails. passes/Linking does the work.
"""

import json
import os
from collections.abc import Callable, Sequence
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


def link_again(
    jobs: Sequence[Job], with_runtime: Callable[[], Job], scratch: Path, *, describes: bool
) -> list[dict[str, Any]]:
    """Return what passes/Linking/Linking.h says of the files.

    The last job is the link. `with_runtime` gives it with the run-time library, which it may lack.
    """
    link = jobs[-1]
    words = list(expand_response_files(link.words))
    command = read_linker_command(words)
    if not (link.output and Path(link.output).is_file()):
        return []
    if command.is_plain and any(holds(it.path, WAITING_LOOPS) for it in command.inputs):
        outputs.remake_inputs(jobs, link, scratch)
        command = read_linker_command(words)
    elif not describes:
        return []
    work = partial(_thread, command, scratch, describes=describes)
    substitutes, files = limited(work, compile_limits())
    if substitutes:
        words = list(expand_response_files(with_runtime().words))
        for each in reversed(read_linker_command(words).inputs):
            if each.path in substitutes:
                words[each.start : each.end] = [substitutes[each.path]]
        product = outputs.product_of(link, scratch / "whole-program")
        originals = {new: old for old, new in substitutes.items()}
        outputs.replace_output((), Job(tuple(words)), product, scratch, originals)
    return files


def _thread(
    command: LinkerCommand, scratch: Path, *, describes: bool
) -> tuple[dict[str, str], list[dict[str, Any]]]:
    """The paths of the substitutes are by those of the inputs."""
    found, files = _judge(command, describes=describes)
    written = {}
    for number, (path, data) in enumerate(found.items()):
        # `--exclude-libs` picks archives by their names.
        substitute = scratch / f"input-{number}" / Path(path).name
        substitute.parent.mkdir()
        substitute.write_bytes(data)
        written[path] = str(substitute)
    return written, files


def judge_objects(objects: Sequence[Path]) -> list[dict[str, Any]]:
    """What `link_again` would return for a program of these objects."""
    return _judge(read_linker_command(["ld", *map(str, objects)]), describes=False)[1]


def threaded_objects(objects: Sequence[Path], *, is_shared: bool) -> dict[str, bytes]:
    """By their paths, the objects that a link of these would make anew."""
    words = ["ld", *["-shared"] * is_shared, *map(str, objects)]
    return _judge(read_linker_command(words), describes=False)[0]


def _judge(
    command: LinkerCommand, *, describes: bool
) -> tuple[dict[str, bytes], list[dict[str, Any]]]:
    from irgraph import _native

    # An archive may be named again, so that it is searched again.
    paths = list(dict.fromkeys(it.path for it in command.inputs))
    whole = {it.path for it in command.inputs if it.is_whole}
    found, files = _native.thread_across_files(
        [(os.fsencode(path), path in whole) for path in paths],
        list(map(os.fsencode, command.wrapped)),
        command.is_plain,
        command.is_open,
        describes,
        lambda digest: cache.load(cache.key_of(b"link", digest)) or b"",
        lambda digest, entry: cache.store(cache.key_of(b"link", digest), entry),
    )
    return {paths[number]: data for number, data in found.items()}, json.loads(files)
