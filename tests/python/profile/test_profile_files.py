"""Merging, damage and staleness."""

import random
import signal
import struct
import subprocess
import sys

import pytest
from irgraph.profile.library import Reader
from irgraph.support.errors import IrgraphError

from tests.conftest import Shell
from tests.python.profile.profiled import (
    GENERATE,
    carried,
    is_independent,
    lines_named,
    named_loops,
    read,
)

MAIN = """\
#include <signal.h>
#include "sizes.h"
double a[N][N], b[N * N + 8], c[N * N + 8];
double far(double);
static double near(double x) { return x * x; }
int main(int argc, char **argv) {
  for (int i = 0; i < N; ++i) // @nest
    for (int j = 0; j < N; ++j) a[i][j] = b[i * N + j];
  for (int i = 0; i < N; ++i) // @calls
    b[i + 0] = near(b[i]) + far(i); // @statement
  for (int i = 0; i < N; ++i) c[i * 7 % N + 4] = i; // @scatter
  for (int i = 0; i < N; ++i) c[argc > 1 ? i / 2 : i] = 1; // @input
  if (argc > 2) raise(SIGKILL);
}
"""
FAR = """\
#include "sizes.h"
double table[N];
double far(double x) { return x + table[(int)x % N] + EXTRA; }
"""
FILES = {"main.c": MAIN, "far.c": FAR, "sizes.h": "#define N 20\n#define EXTRA 1\n"}
ALL = {"nest", "calls", "scatter", "input"}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("built"))
    for name, text in FILES.items():
        shell.write(name, text)
    shell.run("pcc", GENERATE, "main.c", "far.c")
    return shell.folder / "a.out"


@pytest.fixture
def project(shell, built):
    """A copy of the sources in another folder, with the profile of one run."""
    for name, text in FILES.items():
        shell.write(name, text)
    shell.run(built, PCC_PROFILE_DIR="profiles")
    return shell


def runs(shell):
    return sorted((shell.folder / "profiles").iterdir())


def edit(shell, name, old, new):
    text = shell.read(name).decode()
    assert old in text
    shell.write(name, text.replace(old, new))


def test_runs_merge(project, built):
    assert is_independent(named_loops(project, "main.c")["input"])
    environment = {"PCC_PROFILE_DIR": str(project.folder / "profiles")}
    together = [subprocess.Popen([built, "halves"], env=environment) for _ in range(4)]
    assert [process.wait() for process in together] == [0] * 4
    loop = named_loops(project, "main.c")["input"]
    assert (loop.entries, loop.iterations, loop.longest) == (5, 100, 20)
    assert carried(loop) == {("waw", "c")}
    assert sum(d.count for d in loop.dependences if d.reach == "carried" and not d.counter) == 40


def test_runs_of_different_sizes_merge(project):
    runs(project)[0].unlink()
    for size in ("20", "30"):
        edit(project, "sizes.h", "20", size)
        project.run("pcc", GENERATE, "main.c", "far.c")
        project.run("./a.out")
    loop = named_loops(project, "main.c")["calls"]
    assert (loop.entries, loop.iterations, loop.longest) == (2, 50, 30)
    assert 0 < loop.share < 1


def test_a_killed_run_or_a_full_disk_leaves_profiles_whole(project, built):
    before = {path: path.read_bytes() for path in runs(project)}
    project.run(built, "1", "2", status=-signal.SIGKILL, PCC_PROFILE_DIR="profiles")
    full = project.run("sh", "-c", 'ulimit -f 1; exec "$0"', built, PCC_PROFILE_DIR="profiles")
    assert "no profile was written" in full.stderr
    assert "File too large" in full.stderr
    assert {path: path.read_bytes() for path in runs(project)} == before
    project.write("profiles/.1.2-3.pccprof.part", "of a run that was killed as it wrote")
    assert read(project, "main.c").notes == ()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda whole: whole[:-8], "truncated"),
        (lambda whole: b"", "truncated"),
        (lambda whole: whole[:900] + bytes([whole[900] ^ 1]) + whole[901:], "checksum"),
        (lambda whole: whole[:8] + b"\x63" + whole[9:], "format version 99"),
        (lambda whole: b"\x81rforpl\xff" + whole, "not a profile that pcc wrote"),
    ],
)
def test_a_bad_file_is_named_and_left_out(project, damage, cause):
    (good,) = runs(project)
    project.write("profiles/bad.pccprof", damage(good.read_bytes()))
    profile = read(project, "main.c")
    (note,) = profile.notes
    assert "bad.pccprof" in note
    assert cause in note
    assert {loop.entries for loop in profile.loops.values()} == {1, 20}


def test_inconsistent_records_under_a_right_checksum_are_refused_or_harmless(project):
    whole, generator, refused = runs(project)[0].read_bytes(), random.Random(5), 0
    for _ in range(300):
        changed = bytearray(whole)
        value = generator.choice([0, 1, 7, 0x7FFFFFFF, 0xFFFFFFFF])
        struct.pack_into("I", changed, generator.randrange(32, len(whole), 4), value)
        checksum = 0
        for (word,) in struct.iter_unpack("Q", changed[32:]):
            checksum = (checksum ^ word) * 0x9E3779B97F4A7C15 % 2**64
            checksum ^= checksum >> 29
        struct.pack_into("Q", changed, 24, checksum)
        reader = Reader()
        try:
            reader.add_run(bytes(changed))
        except IrgraphError as error:
            assert "do not fit together" in str(error)
            refused += 1
        for build in reader.builds():
            for unit in build.units:
                for number in unit.numbers.values():
                    for loop in unit.function(number).loops:
                        build.summary(unit, loop)
    assert 30 < refused < 300


def test_the_profile_of_another_program_is_foreign(project):
    project.write("other.c", MAIN)
    profile = read(project, "other.c")
    assert not profile.loops
    (note,) = profile.notes
    assert "foreign to other.c" in note
    assert "far.c, main.c" in note


def test_moved_lines_keep_their_evidence(project):
    edit(
        project,
        "main.c",
        "int main(int argc, char **argv) {",
        "\n\nint main(int argc, char **argv) {\n  for (int k = 0; k < 3; ++k) c[k] = 0;",
    )
    edit(project, "far.c", "double far", "int unrelated(void) { return 1; }\ndouble far")
    assert read(project, "main.c").notes == ()
    loops = named_loops(project, "main.c")
    assert loops.keys() == ALL
    assert not loops["calls"].resized
    assert loops["calls"].surroundings_changed
    inside = (
        d for d in loops["calls"].dependences if d.reach == "internal" and d.storage.name == "b"
    )
    line = lines_named(project.folder / "main.c")["statement"]
    assert {(d.source.position.line, d.sink.position.line) for d in inside} == {(line, line)}


def test_larger_sizes_keep_their_evidence_with_a_remark(project):
    edit(project, "sizes.h", "20", "1000")
    loops = named_loops(project, "main.c")
    assert loops.keys() == ALL
    assert all(loop.resized and not loop.surroundings_changed for loop in loops.values())
    (note,) = read(project, "main.c").notes
    assert "other size constants" in note


@pytest.mark.parametrize(
    ("name", "old", "new", "stale", "cause"),
    [
        ("main.c", "b[i + 0]", "b[i + 1]", "calls", "the loop has changed"),
        ("main.c", "near(b[i]) +", "near(b[i]) -", "calls", "the loop has changed"),
        ("main.c", "near(b[i])", "near(c[i])", "calls", "the loop has changed"),
        ("main.c", "near(b[i])", "far(b[i])", "calls", "the loop has changed"),
        ("main.c", "i * N + j", "j * N + i", "nest", "the loop has changed"),
        ("main.c", "% N + 4", "% N + 5", "scatter", "a constant in the loop"),
        ("main.c", "i * 7", "i * 8", "scatter", "a constant in the loop"),
        ("main.c", "% N + 4", "% 10 + 4", "scatter", "a constant in the loop"),
        ("main.c", "return x * x", "return c[0] += x", "calls", "the callee 'near' has changed"),
        ("far.c", "x + table", "x + ++table", "calls", "the callee 'far' has changed"),
        ("sizes.h", "EXTRA 1", "EXTRA table[0]++", "calls", "the callee 'far' has changed"),
        ("far.c", "return", "retrun", "calls", "far.c, which has changed since"),
    ],
)
def test_an_edit_makes_its_loop_stale(project, name, old, new, stale, cause):
    edit(project, name, old, new)
    profile, lines = read(project, "main.c"), lines_named(project.folder / "main.c")
    assert {n for n in ALL if lines[n] in {place.line for _, place in profile.loops}} == ALL - {
        stale
    }
    assert lines[stale] in {place.line for _, place in profile.stale}
    (note,) = profile.notes
    assert "stale" in note
    assert f"main.c:{lines[stale]}" in note
    assert cause in note


@pytest.mark.parametrize("flag", ["-ffile-prefix-map={}=/src", "-fdebug-compilation-dir=/src"])
def test_a_header_is_watched_under_any_name_in_the_debug_information(shell, flag):
    for name, text in FILES.items():
        shell.write(name, text)
    shell.run("pcc", GENERATE, flag.format(shell.folder), "main.c", "far.c")
    shell.run("./a.out")
    assert named_loops(shell, "main.c").keys() == ALL
    edit(shell, "sizes.h", "EXTRA 1", "EXTRA table[0]++")
    assert named_loops(shell, "main.c").keys() == ALL - {"calls"}


def test_a_precompiled_header_is_watched(shell):
    for name, text in FILES.items():
        shell.write(name, text)
    edit(shell, "far.c", '#include "sizes.h"', "")
    precompile = ("pcc", GENERATE, "sizes.h", "-o", "sizes.h.pch")
    shell.run(*precompile)
    shell.run("pcc", GENERATE, "-include", "sizes.h", "-c", "far.c")
    shell.run("pcc", GENERATE, "main.c", "far.o")
    shell.run("./a.out")
    assert named_loops(shell, "main.c").keys() == ALL
    edit(shell, "sizes.h", "EXTRA 1", "EXTRA table[0]++")
    shell.run(*precompile)
    assert named_loops(shell, "main.c").keys() == ALL - {"calls"}


def test_the_driver_prints_each_note_once_and_builds(project):
    project.write("profiles/bad.pccprof", "pccprof\n")
    project.write("extra.c", "void extra(int *p) { for (int i = 0; i < 9; ++i) p[i] = i; }")
    edit(project, "far.c", "x + table", "x - table")
    sources = ("main.c", "far.c", "extra.c")
    done = project.run("pcc", "-fml-parallelize", "-fml-profile-use=profiles", *sources)
    truncated, stale, foreign = done.stderr.splitlines()
    assert truncated.startswith("pcc: note: the profile profiles/bad.pccprof is ignored")
    assert "the callee 'far' has changed" in stale
    assert "foreign to extra.c" in foreign
    project.run("./a.out")


def test_a_missing_or_empty_folder(shell):
    shell.write("one.c", "void f(int *p) { for (int i = 0; i < 9; ++i) p[i] = i; }")
    assert "No such file or directory" in read(shell, "one.c").notes[0]
    shell.write("profiles/default.profraw", "")
    assert "only foreign ones: default.profraw" in read(shell, "one.c").notes[0]


def test_reading_parses_no_c():
    check = "import sys, irgraph.profile.reading; print({'pycparser', 'cffi'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
