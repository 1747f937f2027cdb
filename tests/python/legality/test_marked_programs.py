"""Programs whose loops say in a comment what must become of them, and that print clang's bits."""

import re
from pathlib import Path

import pytest

from tests.toy_program import THREAD

PROGRAMS = Path(__file__).parent / "programs"


def outcome(loop, stats):
    """`threads` or `guarded` for a Threads plan, by whether it ran. Otherwise, its obstacle."""
    if loop["ordered"]:
        return loop["ordered"]["obstacle"]
    if loop["reason"]:
        return loop["reason"]["code"]
    ran = re.search(rf":{loop['line']}: \d+ entries, [1-9]", stats)
    return "threads" if ran else "guarded"


@pytest.mark.parametrize(
    ("name", "level"),
    [
        ("promises.cpp", "-O1"),
        ("library.c", "-O2"),
        ("expressions.cpp", "-O2"),
        ("contexts.c", "-O2"),
    ],
)
def test_each_loop_does_as_its_comment_says(shell, name, level):
    text = (PROGRAMS / name).read_text()
    driver = "++" if name.endswith("pp") else ""
    other = shell.write(f"other_{name}", "long other(int i) { return i * 37L % 101; }\n")
    words = (level, shell.write(name, text).name, other, "-lm")
    shell.run(f"clang{driver}", *words, "-o", "plain")
    built = shell.run(f"pcc{driver}", *THREAD, "-fml-report=report.json", *words)
    done = shell.run("./a.out", OMP_NUM_THREADS="3", PCC_STATS="1")
    assert done.stdout == shell.run("./plain").stdout

    loops = {loop["line"]: loop for loop in shell.loops() if loop["file"].endswith(name)}
    for number, line in enumerate(text.splitlines(), 1):
        if mark := re.search(r"for \(.* // ([a-z-]+)$", line):
            found = outcome(loops[number], done.stderr)
            assert found == mark[1] or (mark[1] == "serial" and "-" in found), f"{number}: {found}"
            is_overruled = "PROMISE" in line and loops[number]["decision"] == "serial"
            assert (f":{number}:11: loop kept serial despite" in built.stderr) == is_overruled
