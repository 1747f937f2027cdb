"""A copy of a loop means what the loop does, or the loop stays serial and says why.

Each program of `copies/` prints what clang's build prints. A comment on a loop's line gives its
fate: `threaded`, `serial: REASON`, `restructured` or `in order`. A loop that is not copied counts
as serial here, even if it gets threads with its effects in order.
"""

import re
from pathlib import Path

import pytest

from tests.reports import obstacle_of

PROGRAMS = Path(__file__).parent / "copies"
FATE = re.compile(r"/[/*] (threaded|serial: [a-z-]+|restructured|in order)\b")


def fates(loop):
    order = "restructured" if loop["transformations"] else "in order"
    if loop["decision"] == "parallel" and not loop["ordered"]:
        return {order, "threaded"}
    return {order, f"serial: {obstacle_of(loop)}"}


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("conditions.cpp", "-std=c++20"),
        ("ranges.cpp", "-std=c++11 -pedantic-errors"),
        ("temporaries.cpp", "-std=c++23"),
        ("names.cpp", "-std=c++17"),
        ("jumps.c", ""),
        ("scopeless.c", "-std=gnu89"),
        ("local_types.cpp", "-std=c++20"),
        ("generative.cpp", "-std=c++20"),
        ("constants.cpp", "-std=c++20"),
        ("overloads.cpp", "-std=c++20"),
        ("macros.c", ""),
        ("liveness.c", "-fdefer-ts"),
        ("roots.c", ""),
        ("roots.c", "-march=native -ffp-model=strict"),
        ("flags.c", "-ffp-model=strict"),
        ("pragmas.c", ""),
        ("traps.c", "-ftrapv"),
        ("instances.cpp", "-std=c++17"),
        ("words.cpp", "-std=c++17 -fms-extensions"),
        ("extensions.c", "-fblocks -std=c23 -trigraphs"),
        ("options.c", "-Dfloat=double"),
        ("options.c", f"-march=native -include {PROGRAMS / 'unfused.h'}"),
        ("precision.c", "-ffp-eval-method=double"),
    ],
)
def test_program_acts_as_clangs(shell, name, flags):
    source, plus = PROGRAMS / name, "++" * name.endswith(".cpp")
    arguments = ["-O2", "-w", *flags.split(), source, "-lm"]
    ours = ["-fml-parallelize", "-fml-policy=all", "-fml-report=report.json"]
    shell.run(f"clang{plus}", *arguments, "-o", "plain")
    assert shell.run(f"pcc{plus}", *ours, *arguments).stderr == ""
    expected = shell.run("./plain").stdout
    assert expected
    assert shell.run("./a.out", OMP_NUM_THREADS="3").stdout == expected

    found = {loop["line"]: fates(loop) for loop in reversed(shell.loops())}
    lines = enumerate(source.read_text().splitlines(), 1)
    wanted = {number: mark[1] for number, line in lines if (mark := FATE.search(line))}
    assert wanted
    assert {line: found[line] for line, fate in wanted.items() if fate not in found[line]} == {}


def test_nests_that_became_no_code_cost_the_others_nothing(shell):
    nest = "for (int j = 0; j < m; j++) for (int i = 1; i < n; i++) c[i*m+j] += c[(i-1)*m+j];"
    shell.write(
        "dead.c",
        f"static void unused(float *c, int n, int m) {{ {nest} }}\n"
        f"void branch(float *c, int n, int m) {{ if (0) {{ {nest} }} }}\n"
        f"void late(float *c, int n, int m) {{ return; {nest} }}\n"
        f"void inner(float *c, int n, int m) {{ while (c[n]--) if (0) {nest} }}\n"
        f"void live(float *c, int n, int m) {{ {nest} }}\n",
    )
    done = shell.run("pcc", "-O3", "-fml-parallelize", "-fml-report=report.json", "-c", "dead.c")
    assert done.stderr == ""
    changed = (it for it in shell.loops() if it["transformations"] or it["decision"] == "parallel")
    assert {loop["function"] for loop in changed} == {"live"}


def test_a_header_may_give_its_loops_other_variables_at_each_inclusion(shell):
    shell.write(
        "generic.h",
        "int OWN(table)[1001];\n"
        "int OWN(run)(int *cells, int OWN(count)) { int OWN(sum) = 0;\n"
        "  for (int i = 0; i < OWN(count); i++) OWN(sum) += cells[i];\n"
        "  for (int i = 0; i < 1000; i++) cells[i] += OWN(table)[i] + i;\n"
        "  return OWN(sum); }\n"
        "#undef OWN\n",
    )
    shell.write(
        "twice.c",
        '#include <stdio.h>\n#define OWN(name) name##1\n#include "generic.h"\n'
        '#define OWN(name) name##2\n#include "generic.h"\n'
        "int main(void) { run1(table2, 1000), run2(table2 + 1, 1000), run2(table1, 1000);\n"
        '  printf("%d\\n", run1(table1, 1000)); }\n',
    )
    ours = ["-fml-parallelize", "-fml-policy=all", "-fml-report=report.json"]
    shell.run("clang", "-O2", "twice.c", "-o", "plain")
    assert shell.run("pcc", *ours, "-O2", "twice.c").stderr == ""
    assert shell.run("./a.out", OMP_NUM_THREADS="3").stdout == shell.run("./plain").stdout
    assert [loop["decision"] for loop in shell.loops()] == ["serial", "parallel"]
