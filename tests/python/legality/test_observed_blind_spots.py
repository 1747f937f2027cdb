"""Observed mode, where the program in blind_spots/ does things that a profile could easily miss.

The model is not asked: its veto must not be what keeps a result right.
"""

import re
import shutil
from pathlib import Path

import pytest
from conftest import Shell
from irgraph._native import Module
from irgraph.legality.judging import analyse, emit_bitcode
from irgraph.legality.observed import observe
from irgraph.profile.reading import read_profile

PROGRAM = Path(__file__).parent / "blind_spots"
FLAGS = ["-msse3"]


@pytest.fixture(scope="module")
def profiled(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("profiled"))
    shutil.copytree(PROGRAM, shell.folder, dirs_exist_ok=True)
    shell.write("places.h", "".join(f"{{{number}}}," for number in range(32)))
    shell.run("pcc", "-fml-profile-generate=profile", *FLAGS, "main.c", "loops.c", "library.c")
    shell.run("./a.out")
    return shell.folder


@pytest.fixture
def project(shell, profiled, monkeypatch):
    shutil.copytree(profiled, shell.folder, dirs_exist_ok=True)
    monkeypatch.chdir(shell.folder)
    return shell


def surprises() -> dict[str, str]:
    """The verdict or reason of each loop whose comment says otherwise, by its first statement."""
    lines = Path("loops.c").read_text().splitlines()
    analysis = analyse(Path("loops.c"), FLAGS)
    profile = read_profile(
        Path("profile"), analysis.module, lambda path: Module(emit_bitcode(path, FLAGS))
    )
    found = {}
    for loop in observe(analysis, profile, lambda _, loops: [None] * len(loops)):
        outcome = loop.obstacle.code if loop.obstacle else loop.status
        if not lines[loop.site.line - 1].endswith(f"// {outcome}"):
            found[re.split("[,;]", lines[loop.site.line].strip())[0]] = outcome
    return found


def edit(shell: Shell, name: str, old: str, new: str) -> None:
    text = shell.read(name).decode()
    assert old in text
    shell.write(name, text.replace(old, new))


def test_each_loop_has_the_marked_outcome(project):
    assert surprises() == {}


def test_a_file_with_a_new_comment_still_counts(project):
    edit(project, "main.c", "int main", "// Starts here.\nint main")
    assert surprises() == {}


def test_a_file_that_no_longer_compiles_may_hold_pointers(project):
    edit(project, "main.c", "int main", "#error\nint main")
    assert surprises().keys().isdisjoint({"USE(aliased)", "USE(called)"})


def test_a_new_reader_in_another_file_makes_the_evidence_stale(project):
    edit(project, "main.c", "search();", "return later[7];")
    assert surprises()["USE(later)"] == "stale-profile"


def test_an_edited_table_of_indices_is_no_new_size(project):
    edit(project, "places.h", "{20}", "{3}")
    assert surprises()["fill((char *)&out[places[i][0]]"] == "stale-profile"
