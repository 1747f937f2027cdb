"""The threaded copy of a loop is as good as clang's loop, and the original stays so."""

import re
from pathlib import Path

import pytest

SHAPES = Path(__file__).with_name("widths")
THREAD = ("-fml-parallelize", "-fml-policy=heuristic")
AVX2 = ("-O3", "-march=haswell")


def widths(shell, source, *flags):
    """The line of each copied loop, its vector width, and that of its original."""
    driver = "pcc++" if source.suffix == ".cpp" else "pcc"
    shell.run(driver, *THREAD, *flags, "-c", source, PCC_DEBUG="1", TMPDIR=str(shell.folder))
    (log,) = shell.folder.rglob("widths.txt")
    rows = re.findall(r":(\d+):\d+: (\d+) in the copy, (\d+) in the original", log.read_text())
    return [tuple(map(int, row)) for row in rows]


@pytest.mark.parametrize(
    ("name", "flags"), [("shapes.c", ("-O2",)), ("shapes.c", (*AVX2, "-g")), ("shapes.cpp", AVX2)]
)
def test_a_copy_is_vectorised_as_widely_as_its_original(shell, name, flags):
    found = widths(shell, SHAPES / name, *flags)
    for line, text in enumerate((SHAPES / name).read_text().splitlines(), 1):
        pairs = [(copy, original) for at, copy, original in found if at == line]
        if text.endswith("// lanes"):
            assert {copy == original > 1 for copy, original in pairs} == {True}, text
        elif text.endswith("// proof"):
            assert any(copy > original for copy, original in pairs), text


OVERLAPS = """#include <stdio.h>
struct arrays { int *in, *out; };
__attribute__((noinline)) void in_place(struct arrays *p, int n) {
  for (int i = 0; i < n; i++) { p->out[i] = p->in[i] + 1; p->out[i] += p->in[i]; }
}
int main(void) {
  static int cells[999];
  struct arrays same = {cells, cells};
  unsigned hash = 0;
  for (int i = 0; i < 999; i++) cells[i] = i;
  in_place(&same, 999);
  for (int i = 0; i < 999; i++) hash = hash * 31 + cells[i];
  printf("%u\\n", hash);
}
"""


def test_arrays_that_a_guard_lets_overlap_are_not_called_apart(shell):
    shell.write("a.c", OVERLAPS)
    shell.run("clang", "-O2", "a.c", "-o", "plain")
    shell.run("pcc", "-fml-parallelize", "-fml-policy=all", "-O2", "a.c")
    run = shell.run("./a.out", PCC_STATS="1", OMP_NUM_THREADS="2")
    assert run.stdout == shell.run("./plain").stdout
    assert "a.c:4: 1 entries, 1 threaded" in run.stderr


def test_the_original_loop_saves_no_registers_for_its_guard(shell):
    shell.write(
        "a.c",
        "void f(double *a, double *b, int n) { for (int i = 0; i < n; i++) a[i] = b[i] * 3 + 1; }",
    )
    code = shell.run("pcc", *THREAD, *AVX2, "-S", "a.c", "-o", "-").stdout
    assert "__pcc_open" in code
    assert not re.search("push|%rsp", code.partition("retq")[0])


SMALL_SCRATCH = """#include <stdio.h>
int main(void) {
  static int a[999];
  int t[7] = {1, 2, 3, 4, 5, 6, 7};
  unsigned hash = 0;
  for (int i = 0; i < 999; i++) {
    for (int k = 1; k < 6; k += 2) t[k] = i * k;
    a[i] = t[1] + t[3] * t[2] - t[5];
  }
  for (int i = 0; i < 999; i++) hash = hash * 31 + a[i] + t[i % 7];
  printf("%u\\n", hash);
}
"""


@pytest.mark.parametrize(("language", "level"), [("c", "-O0"), ("c++", "-O2")])
def test_a_small_scratch_array_keeps_its_old_and_its_last_values(shell, language, level):
    shell.write("a.c", SMALL_SCRATCH)
    shell.run("clang", "a.c", "-o", "plain")
    shell.run("pcc", "-fml-parallelize", "-fml-policy=all", level, "-x", language, "a.c")
    run = shell.run("./a.out", PCC_STATS="1", OMP_NUM_THREADS="3")
    assert run.stdout == shell.run("./plain").stdout
    assert "a.c:6: 1 entries, 1 threaded" in run.stderr


STATIC_SIZE = """#include <math.h>
#include <stdio.h>
static int size;
static double root(int n) { return pow(0.1, 1.0 / n); }
__attribute__((noinline)) static void fill(double *a) {
  for (int i = 0; i < size; i++) a[i] = i;
}
int main(int argc, char **argv) {
  size = 140000;
  puts("");
  printf("%a", root(size));
  fill((double *)argv);
}
"""


def test_a_static_that_a_copy_reads_is_still_followed_elsewhere(shell):
    shell.write("a.c", STATIC_SIZE)
    code = shell.run("pcc", *THREAD, "-O3", "-S", "-o-", "a.c").stdout
    assert "__pcc_fork" in code
    assert "pow" not in code
