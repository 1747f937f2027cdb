"""Each program of tests/cases prints what clang's build prints, and its marks hold.

`// expect: parallel` on a loop's line wants it threaded, or inside a threaded loop.
`// expect: serial` wants it not threaded.
"""

import re
from pathlib import Path

import pytest

CASES = Path(__file__).parents[1] / "cases"
DEFAULT = ("-O2",), "model"
STRESS = ("-O3", "-march=native"), "all"


def programs(folder, setting):
    sources = sorted(path for path in (CASES / folder).iterdir() if path.suffix != ".h")
    return [pytest.param(path, *setting, id=f"{path.name}-{setting[1]}") for path in sources]


@pytest.mark.parametrize(
    ("source", "flags", "policy"),
    [
        *programs("wins", DEFAULT),
        *programs("locality", DEFAULT),
        *programs("hazards", DEFAULT),
        *programs("hazards", STRESS),
    ],
)
def test_case(shell, source, flags, policy):
    plus = "++" * (source.suffix == ".cpp")
    arguments = [*flags, *["-std=c++17"] * bool(plus), source, "-lm", "-pthread"]
    ours = ["-fml-parallelize", f"-fml-policy={policy}", "-fml-report=report.json"]
    plain = shell.run(f"clang{plus}", *arguments, "-o", "serial")
    assert shell.run(f"pcc{plus}", *ours, *arguments, "-o", "threaded").stderr == plain.stderr

    expected = shell.run("./serial", status=None, OMP_NUM_THREADS="1")
    assert expected.stdout
    for threads in "124":
        seen = shell.run("./threaded", status=expected.returncode, OMP_NUM_THREADS=threads)
        assert seen.stdout == expected.stdout, f"on {threads} threads"

    loops = [loop for loop in shell.loops() if Path(loop["file"]).name == source.name]
    for number, line in enumerate(source.read_text().splitlines(), 1):
        decisions = {loop["decision"] for loop in loops if loop["line"] == number}
        if re.search(r"// expect: serial\b", line):
            assert "parallel" not in decisions, f"line {number}"
        elif re.search(r"// expect: parallel\b", line):
            assert decisions & {"parallel", "nested"}, f"line {number}"
