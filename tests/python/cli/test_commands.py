"""irgraph explain, verify and doctor."""

import json
from pathlib import Path

import pytest

from tests.conftest import PYTHON_IRGRAPH

EXAMPLE = Path(__file__).parents[3] / "examples" / "ripples.c"
PROGRAM = """\
#include <stdio.h>
#include <stdlib.h>
static unsigned cells[1 << 20];
int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 100;
  for (int i = 0; i < n; i++)
    cells[i] = i * SCALE;
  for (int i = 1; i < n; i++)
    cells[i] += cells[i - 1];
  printf("%u\\n", cells[n - 1]);
  EXTRA;
}
"""
RACE = """\
#include <pthread.h>
static int shared;
static void *count(void *unused) { shared++; return unused; }
int main(void) {
  pthread_t one, other;
  pthread_create(&one, 0, count, 0);
  pthread_create(&other, 0, count, 0);
  return pthread_join(one, 0) + pthread_join(other, 0);
}
"""
FLAGS = ("--", "-DSCALE=3", "-DEXTRA=")


@pytest.fixture(autouse=True)
def program(shell):
    shell.write("my [red]program.c", PROGRAM)
    shell.write("program.c", PROGRAM)


def test_explain_gives_verdicts_reasons_and_plans(shell):
    lines = shell.run("irgraph", "explain", "my [red]program.c", *FLAGS).stdout.splitlines()
    assert lines[0].startswith("my [red]program.c:6:3 in main: proved, ")
    second = lines.index("my [red]program.c:8:3 in main: dependent, serial")
    assert lines[second - 1].startswith("  plans: ")
    assert lines[second + 1].endswith("[carried-dependence]")
    assert "'cells[i - 1]'" in "".join(lines[second:])
    assert lines[-1].startswith("2 loops: ")


def test_explain_shows_the_example_threaded(shell):
    text = shell.run("irgraph", "explain", EXAMPLE, "--", "-O2").stdout
    assert "in ripple: guarded, parallel" in text
    assert "[ordered-reduction]" in text


def test_explain_takes_flags_from_a_compilation_database(shell):
    shell.write("build/config/scale.h", "#define SCALE 3\n#define EXTRA\n")
    entry = {
        "directory": str(shell.folder / "build"),
        "file": "../program.c",
        "command": "ccache cc -Iconfig -include scale.h -MD -MF x.d -o x.o -c ../program.c",
    }
    shell.write("build/compile_commands.json", json.dumps([entry]))
    done = shell.run("irgraph", "explain", "program.c", "-p", "build", "--", "-fml-policy=all")
    assert done.stdout.endswith("2 loops: 1 threaded, 0 inside a threaded loop, 1 serial\n")
    assert not list(shell.folder.glob("**/x.*"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["explain", "program.c"], "use of undeclared identifier 'SCALE'"),
        (["explain", "notes.txt"], "not compiled as C or C++"),
        (["explain", "program.c", "-p", "."], "is not a compilation database"),
        (["explain", "program.c", "-p", "nowhere"], "cannot read nowhere/compile_commands.json"),
        (["verify", "program.c"], "use of undeclared identifier 'SCALE'"),
        (["verify", "program.c", "--timeout=0.2", *FLAGS[:2], "-DEXTRA=for(;;)"], "--timeout"),
        (["verify", "program.c", *FLAGS[:2], '-DEXTRA=printf("%d", getpid())', "-include",
          "unistd.h"], "two runs of clang's build"),
    ],
)  # fmt: skip
def test_bad_input_is_an_error_that_names_the_cause(shell, arguments, cause):
    shell.write("notes.txt", "not a program\n")
    shell.write("compile_commands.json", "{")
    complaint = shell.run("irgraph", *arguments, status=1).stderr
    assert complaint.startswith("irgraph: error: ")
    assert cause in complaint
    assert "Traceback" not in complaint


def test_verify_passes_a_sound_program(shell):
    done = shell.run("irgraph", "verify", "program.c", "--arg", "4096", "--threads", "3", *FLAGS)
    assert done.stdout.splitlines()[1:] == [
        "3 threads: same as clang's build; 0 loops ran on threads",
        "ThreadSanitizer build, with -fml-policy=all: 1 of 2 loops threaded",
        "3 threads: no race found; 1 loop ran on threads",
        "verified",
    ]


def test_verify_finds_output_that_depends_on_the_threads(shell):
    extra = '-DEXTRA=puts(getenv("OMP_NUM_THREADS"))'
    text = shell.run("irgraph", "verify", "program.c", "--no-races", *FLAGS[:2], extra, status=1)
    assert "1 thread: same as clang's build" in text.stdout
    assert "2 threads: DIFFERS from clang's build: line 2 is '2\\n', not '1\\n'" in text.stdout
    assert text.stdout.endswith("NOT VERIFIED\n")


def test_verify_finds_a_race(shell):
    shell.write("race.c", RACE)
    text = shell.run("irgraph", "verify", "race.c", "--threads", "2", status=1).stdout
    assert "ThreadSanitizer: data race" in text
    assert text.endswith("NOT VERIFIED\n")


def test_doctor_finds_this_installation_sound(shell):
    lines = shell.run("irgraph", "doctor").stdout.splitlines()
    assert [line for line in lines if not line.startswith("ok ")] == []
    assert any("a threaded program builds and runs" in line for line in lines)


def test_doctor_names_a_fault_and_its_remedy(shell):
    shell.write("broken/onnxruntime.py", "raise ImportError('damaged')\n")
    text = shell.run(*PYTHON_IRGRAPH, "doctor", status=1, PYTHONPATH="broken").stdout
    assert "FAILED   ranker: " in text
    assert "damaged" in text
    assert "to mend it: reinstall irgraph" in text
