"""`irgraph prompt`, as a user runs it."""

import json

import pytest

SOURCE = """\
#include <stdio.h>
double grid[100][100], cells[4000];
double work(int n, double *to, double *from) {
  int i, j;
  double t, last, sum = 0;
  for (i = 0; i < 100; i++)
    for (j = 0; j < 100; j++) {
      t = grid[i][j]; /* ``` [bold]{sum}[/bold] %s é */
      sum += t * t;
    }
  for (int k = 0; k < n; k++) to[k] = from[k] * SCALE;
  for (int k = 1; k < n; k++) cells[k] = cells[k - 1] + 1;
  for (int k = 0; k < n; k++) printf("%g", cells[k]);
  for (int k = 0; k < 4000; k++) last = cells[k];
  return sum + last;
}
"""
# No analysis can tell that the square roots differ, but the loop is parallel.
UNPROVED = """\
#include <math.h>
long work(int n, long *out, long *in) {
  int i;
  long sum = 0;
  for (i = 0; i < n; i++) {
    out[(int)sqrt(1.0 * i * i)] = in[i];
    sum += in[i];
  }
  return sum;
}
"""
ASK = "Parallelize the following loop with OpenMP"


def prompt(shell, *options, source=SOURCE, status=0):
    shell.write("work.c", source)
    return shell.run("irgraph", "prompt", "work.c", *options, "--", "-DSCALE=2", status=status)


def test_each_loop_outside_a_parallel_one_gets_a_prompt_that_names_its_basis(shell):
    nest, copy, scan, output, last = prompt(shell).stdout.split("\n\n---\n\n")
    assert nest.startswith(f"{ASK} using clauses\nreduction(+: sum) private(j, t)\n")
    assert "analysis proved" in nest and "round differently" in nest
    assert "no data-sharing clause" in copy and "test at run time" in copy
    assert "test at run time" not in nest and "round" not in copy
    assert "found a dependence" in scan and "using" not in scan
    assert "model" not in nest + copy + scan + last
    assert "could not prove" in output and "predicted that no clauses" in output
    assert "\nlastprivate(last)\n" in last


def test_the_loop_is_quoted_as_written_and_cannot_close_its_fence(shell):
    text = prompt(shell, "--loop", "7").stdout
    loop = "for (j = 0; j < 100; j++) {\n  t = grid[i][j]; /* ``` [bold]{sum}[/bold] %s é */\n"
    assert f"\n````c\n{loop}  sum += t * t;\n}}\n````\n" in text
    assert text.count(ASK) == 1


def test_an_unproved_loop_gets_the_clauses_that_the_report_ranks_first(shell):
    request, clauses, *rest = prompt(shell, source=UNPROVED).stdout.splitlines()
    shell.run("pcc", "-c", "work.c", "-fml-parallelize", "-fml-report=report.json")
    assert request == f"{ASK} using clauses"
    assert clauses == shell.loops()[0]["likely_clauses"][0]["clauses"]
    assert "reduction" in clauses.split()
    assert rest[-1].startswith("A model predicted this")


def test_openacc_is_told_what_it_lacks(shell):
    text = prompt(shell, "--loop", "14", "--dialect", "openacc").stdout
    assert "with OpenACC using clauses" in text and "OpenACC has no lastprivate" in text


def test_flags_come_from_a_build(shell):
    shell.write("src/work.c", SOURCE)
    entry = {"directory": ".", "file": "../src/work.c", "command": "cc -DSCALE=2 -c ../src/work.c"}
    shell.write("build/compile_commands.json", json.dumps([entry]))
    done = shell.run("irgraph", "prompt", "src/work.c", "-p", "build", "--loop", "11")
    assert "from[k] * SCALE" in done.stdout


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (SOURCE, ("--loop", "5"), "starts on line 5; loops start on 6, 7, 11, 12, 13, 14"),
        ("int x;", (), "has no loop"),
        ("int x = ;", (), "cannot compile"),
    ],
    ids=["wrong line", "no loop", "no C"],
)
def test_bad_input_gets_a_message(shell, source, options, message):
    done = prompt(shell, *options, source=source, status=1)
    assert message in done.stderr and "Traceback" not in done.stderr and not done.stdout
