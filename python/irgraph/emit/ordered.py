"""Tells passes/Ordered which loops have plans. No source is printed for them."""

import json
import os
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path

from irgraph.invocation.flags import KEEP_POSITIONS
from irgraph.invocation.jobs import Job
from irgraph.plan.plans import Choice, Ordered


def write_plans(
    choices: Sequence[Choice], math_functions: Iterable[str], job: Job, plans: Path, log: Path
) -> list[str]:
    """Fill `plans`, and return the clang arguments that apply them and write `log`, if any do."""
    entries = [
        {
            "id": choice.loop.site.id,
            "file": os.fsencode(_debug_name(at.file, job)).hex(),
            "line": at.line,
            "column": at.column,
            "forced": plan.forced,
        }
        for choice in choices
        if (plan := choice.find(Ordered))
        for at in dict.fromkeys(each.position for each in choice.loop.site.instances)
    ]
    if not entries:
        return []
    plans.write_text(json.dumps(entries))
    options = [f"-pcc-ordered-plans={plans}", f"-pcc-ordered-log={log}"]
    options += [f"-pcc-ordered-math={name}" for name in sorted(math_functions)]
    return [*KEEP_POSITIONS, *(part for option in options for part in ("-mllvm", option))]


def _debug_name(file: str, job: Job) -> str:
    """The file's name in the job's debug positions, as clang's `CGDebugInfo::createFile` has it.

    An absolute name loses the folders that it shares with the working one, unless that is only `/`.
    """
    folder = _remapped("".join(_values("-fdebug-compilation-dir=", job)[-1:]), job)
    name = _remapped(file, job)
    if not (name.startswith("/") and folder.startswith("/")):
        return name
    parts, folders = ([part for part in path.split("/") if part] for path in (name, folder))
    shared = sum(takewhile(bool, map(str.__eq__, parts, folders)))
    return "/".join(parts[shared:]) if shared else name


def _remapped(path: str, job: Job) -> str:
    """The last map that applies wins."""
    for old, _, new in (it.partition("=") for it in _values("-fdebug-prefix-map=", job)[::-1]):
        if path.startswith(old) and (old or new):
            return new + path.removeprefix(old)
    return path


def _values(option: str, job: Job) -> list[str]:
    return [word.removeprefix(option) for word in job.words if word.startswith(option)]
