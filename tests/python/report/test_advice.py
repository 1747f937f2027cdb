"""What users see of MV-GNN and of a profile: the report's advice, and `irgraph explain`."""

import re

import pytest

from tests.conftest import PYTHON_PCC

MAIN = """\
#include <stdio.h>
#include <stdlib.h>
double shade(double x), draw(double *state);
double cells[4000], sums[4000];
int main(int argc, char **argv) {
  int n = 4000 / argc;
  double state = 1, total = 0;
  for (int i = 0; i < n; i++)
    printf("%s", i == rand() ? "!" : "");
  for (int i = 0; i < n; i++)
    cells[i] = draw(&state);
  for (int i = 0; i < n; i++)
    sums[i] = shade(cells[i]);
  for (int i = 1; i < n; i++)
    sums[i] = sums[i - 1] / 2 + cells[i];
  for (int i = 0; i < n; i++)
    total += sums[i];
  for (int i = 0; i < n; i++)
    cells[i] = total * i;
  return cells[9] < 0;
}
"""
OTHER = """\
double draw(double *state) { return *state = *state / 2 + 1; }
double shade(double x) {
  for (int k = 0; k < 2000; k++)
    x = x / 3 + k;
  return x;
}
"""
BUILD = ("pcc", "-O2", "-c", "main.c", "-fml-parallelize")


@pytest.fixture(autouse=True)
def sources(shell):
    shell.write("main.c", MAIN)
    shell.write("other.c", OTHER)


def test_the_report_gives_each_loop_a_probability_and_a_pattern(shell):
    assert not shell.run(*BUILD, "-fml-report=report.json").stderr
    loops = {loop["line"]: loop for loop in shell.loops()}
    likely = {line for line, loop in loops.items() if loop["parallel_probability"] >= 0.5}
    assert likely - {10, 12} == {16, 18}
    assert (loops[16]["pattern"], loops[18]["pattern"]) == ("reduction", "do-all")
    assert all(loop["profile"] is None for loop in loops.values())


def test_only_a_report_loads_the_model(shell):
    def imports(*more):
        return shell.run(
            *PYTHON_PCC, *BUILD[1:], *more, PCC_DEBUG="1", PYTHONPROFILEIMPORTTIME="1", TMPDIR="."
        ).stderr

    assert "mvgnn" not in imports()
    with_report = imports("-fml-report=report.json")
    assert "mvgnn" in with_report
    assert not re.search(r"\| +(torch|networkx)\b", with_report)


def test_explain_picks_the_loops_to_profile_and_shows_no_static_guess(shell):
    text = shell.run("irgraph", "explain", "main.c").stdout
    worth = re.findall(r"^  main.c:(\d+):3 in main$", text, re.M)
    assert ("8" in worth, "12" in worth) == (False, True)
    assert "probability" not in text
    assert "clauses" not in text
    assert "-fml-profile-generate=DIR" in text


def test_explain_shows_what_a_profile_saw(shell):
    shell.run("pcc", "-O2", "-fml-profile-generate=runs", "main.c", "other.c", "-o", "main")
    shell.run("./main")
    text = shell.run("irgraph", "explain", "main.c", "--profile", "runs", "--", "-O2").stdout
    shares = [
        float(share) for share in re.findall(r"profile: ([\d.]+)% of the estimated work", text)
    ]
    assert len(shares) == 6
    assert shares == sorted(shares, reverse=True)
    parts = re.split(r"^main.c:(\d+):3 ", text, flags=re.M)
    loops = dict(zip(map(int, parts[1::2]), parts[2::2], strict=True))
    assert "ran once, for 4,000 iterations" in loops[12]
    assert "no dependence between iterations was seen" in loops[12]
    assert "read after write on 'state', 3,999 times" in loops[10]
    assert "3,998 times: 'sums[i]' at line 15, then 'sums[i - 1]' at line 15" in loops[14]
    assert "reduced: 'total'" in loops[16]
    assert "cannot see into 'printf', 'rand'" in loops[8]
    assert "was seen" not in loops[8]
    assert "in the unproved loop on line 12." in text
    assert "-fml-parallelize=observed" in text
    odds = [float(re.findall(r"probability ([\d.]+)", loops[line])[0]) for line in (10, 12)]
    assert odds[0] < 0.5 < odds[1]
    assert "worth profiling" not in text


def test_explain_counts_three_collisions_in_an_update(shell):
    shell.write(
        "scatter.c",
        """int where[200000];
        double sums[200000];
        int main(void) {
          for (int i = 0; i < 200000; i++) where[i] = i % 50000 ? i : 0;
          for (int i = 0; i < 200000; i++) sums[where[i]] += i;
        }""",
    )
    shell.run("pcc", "-fml-profile-generate=runs", "scatter.c")
    shell.run("./a.out")
    text = shell.run("irgraph", "explain", "scatter.c", "--profile", "runs").stdout
    assert "read after write on 'sums', 3 times" in text
