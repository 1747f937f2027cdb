"""Follows docs/guide/tutorial.md: runs its commands, makes its edit, and looks for its output."""

import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# However busy the machine is.
THREADS = {"PCC_FORCE_THREADS": "1", "OMP_NUM_THREADS": "2"}


def side(diff, signs):
    return "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] in signs)


def verdicts(output):
    """Of the main file's loops with a tenth of the time: whether it has threads, or its reason."""
    rows = re.findall(r"\d\d% +(\S+) +(main\.cpp:\d+).*(?:\n +why:.*\[(.*)\])?", output)
    return {place: state == "yes" or reason for state, place, reason in rows}


@pytest.mark.usefixtures("ptrace")
def test_the_tutorial_goes_as_written(shell):
    shutil.copytree(ROOT / "examples/galaxy", shell.folder, dirs_exist_ok=True)
    blocks = BLOCK.findall((ROOT / "docs/guide/tutorial.md").read_text())
    assert {"sh", "console", "diff"} == {kind for kind, _ in blocks}
    for kind, text in blocks:
        if kind == "diff":
            source = shell.read("main.cpp").decode()
            assert side(text, " -") in source
            shell.write("main.cpp", source.replace(side(text, " -"), side(text, " +")))
        elif kind == "console":
            command, _, shown = text.removeprefix("$ ").partition("\n")
            printed = shell.run("bash", "-c", command, **THREADS).stdout
            assert verdicts(shown) and verdicts(shown).items() <= verdicts(printed).items()
        else:
            shell.run("bash", "-ec", text)
