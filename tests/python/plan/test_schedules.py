"""Collapsed nests, vector hints, first touches, and the quick work test."""

import random
import re

import pytest
from irgraph.legality.judging import analyse
from irgraph.plan.threads.schedules import refine

THREAD = ("-fml-parallelize", "-fml-policy=all", "-fml-report=report.json")
# Headers and bodies, each with whether it allows a collapse.
OUTER = [
    ("for (i = 0; i < rows; i++)", True),
    ("for (int i = rows - 1; i >= 0; i -= 1)", True),
    ("for (i = 0; i < rows; i++, total += i)", False),
]
INNER = [
    ("for (j = 0; j < n; j++)", True),
    ("for (long j = n - 1; j > i; j -= 3)", True),
    ("for (j = i; j <= n - 2; j += 2)", True),
    ("for (j = a[i][0]++ & 1; j < n; j++)", False),
    ("for (j = 0, total++; j < n; j++)", False),
]
BODIES = [
    ("a[i][j] = a[i][j] * 3 + b[j] + i;", True),
    ("{ last = b[j] ^ i; a[i][j] += last; }", True),
    ("{ if (b[j] & 1) continue; total += a[i][j] * j; }", True),
    ("a[i][j + 6] += a[i][j];", False),
    ("if (b[j] % 5 == 0) last = i * 100 + j;", False),
]
MAIN = """
int main(void) {
  static unsigned cells[8][64], other[64];
  for (int kernel = 0; kernel < COUNT; kernel++)
    for (int trial = 0; trial < 60; trial++) {
      for (int k = 0; k < 512; k++) cells[k / 64][k % 64] = other[k % 64] = k * k * 7 + trial;
      unsigned *b = trial % 7 == 6 ? cells[1] + 1 : other;
      unsigned long hash = kernels[kernel](trial % 6, trial * trial % 41, cells, b);
      for (int k = 0; k < 512; k++) hash = hash * 31 + cells[k / 64][k % 64];
      printf("%d %lx\\n", kernel, hash);
    }
}
"""


@pytest.mark.parametrize(("seed", "level"), [(1, "-O0"), (2, "-O1")])
def test_collapsed_nests_print_what_clang_prints(shell, seed, level):
    pick = random.Random(seed).choice
    nests = [(OUTER[0], inner, BODIES[0]) for inner in INNER]
    nests += [(pick(OUTER[:2]), pick(INNER[:3]), body) for body in BODIES * 2]
    nests.append((OUTER[2], INNER[0], BODIES[0]))
    kernels = [
        f"unsigned long k{number}(int rows, int n, unsigned a[][64], unsigned *b) {{"
        f" int i = -1, j = -1; unsigned total = 0, last = 0; {outer} {inner} {body}"
        f" return ((i * 99ul + {'j' if number % 2 else 0}) * 99 + total) * 99 + last; }}"
        for number, ((outer, _), (inner, _), (body, _)) in enumerate(nests)
    ]
    table = ", ".join(f"k{number}" for number in range(len(nests)))
    text = "\n".join([*kernels, "#include <stdio.h>", f"__typeof__(k0) *kernels[] = {{{table}}};"])
    shell.write("a.c", text + MAIN)
    # Naming a vector library keeps the nests in their own order.
    flags = (level, "-fveclib=none", f"-DCOUNT={len(nests)}", "a.c")
    shell.run("clang", *flags, "-o", "plain")
    assert shell.run("pcc", *THREAD, *flags).stderr == ""
    collapsed = {it["line"] - 1 for it in shell.loops() if "collapse" in (it["pragma"] or "")}
    barred = {n for n, nest in enumerate(nests) if not all(may for _, may in nest)}
    assert len(collapsed) >= 8
    assert not collapsed & barred
    expected = shell.run("./plain").stdout
    for threads in "235":
        assert shell.run("./a.out", OMP_NUM_THREADS=threads).stdout == expected


def region(shell, source, *flags):
    shell.write("a.c", source)
    ir = shell.run("pcc", *THREAD, "-O2", *flags, "-S", "-emit-llvm", "a.c", "-o", "-").stdout
    return re.search(r"^define internal void @\w+\.omp_outlined.*?^}", ir, re.M | re.S)[0]


SCALE = "void f(float *a, float *b, int n) { for (int i = 0; i < n; i++) { BODY } }"


@pytest.mark.parametrize(
    ("body", "is_marked"),
    [("a[i] = b[i] * 2;", True), ("float t[9] = {0}; t[i % 9] = b[i]; a[i] = t[n % 9];", False)],
)
def test_the_vectorizer_hears_of_independence_unless_the_stack_is_shared(shell, body, is_marked):
    code = region(shell, SCALE.replace("BODY", body), "-fno-discard-value-names")
    assert ("llvm.access.group" in code) == is_marked
    if is_marked:
        assert "x float>" in code
        assert "memcheck" not in code


@pytest.mark.parametrize(
    ("body", "unaliased"), [("a[i] = b[i + 1] + b[i];", {"a", "b"}), ("a[i] = b[i];", set())]
)
def test_pointers_that_the_guard_keeps_apart_are_restrict(shell, body, unaliased):
    head = region(shell, SCALE.replace("BODY", body), "-fno-discard-value-names").partition("\n")[0]
    assert set(re.findall(r"ptr noalias [^%]*%([ab])\b", head)) == unaliased


def test_a_loop_that_fills_an_array_is_split_as_its_user_is(shell):
    source = shell.write(
        "a.c",
        "double a[9999], b[9999], c[9999];\nvoid f(int n) {\n"
        "for (int i = 0; i < n; i++) a[i] = 0;\n"
        "for (int i = 0; i < n; i++) c[i] = 0;\n"
        "for (int i = 0; i < n; i++) b[i] += a[i] / 3; }",
    )
    picks = refine(analyse(source, []).loops, {0: "serial", 1: "serial", 2: "static"}, {})
    assert (picks[0], picks[1]) == (picks[2], "serial")


def test_a_small_loop_is_turned_away_by_one_comparison(shell):
    shell.write("a.c", SCALE.replace("BODY", "a[i] = b[i] * 2;"))
    flags = ("-fml-parallelize", "-fml-policy=heuristic", "-S", "-emit-llvm", "a.c", "-o", "-")
    entry = re.search(r"@f\(.*?br i1 .*?\n", shell.run("pcc", *flags).stdout, re.S)[0]
    assert re.search(r"icmp sge i64 %\d+, \d{4,5}\n", entry)
    assert entry.count(" load ") == 1


def test_a_small_helper_is_inlined_as_by_clang(shell):
    caller = "\nvoid g(float *a, float *b, int n) { f(a, b, n); f(b, a, n); }"
    shell.write("a.c", SCALE.replace("BODY", "a[i] += b[i];") + caller)
    flags = ("-fml-parallelize", "-fml-policy=heuristic", "-O2", "-S", "a.c", "-o", "-")
    code = shell.run("pcc", *flags).stdout.partition("\ng:")[2].partition(".Lfunc_end")[0]
    assert len(re.findall(r"callq\tg\.", code)) == 2  # the two attempts at threads


def test_a_large_function_is_not_inlined_for_its_guards(shell):
    nest = """for (int z = 1; z < n; z++) for (int y = 1; y < n; y++) for (int x = 1; x < n; x++)
      a[z][y][x] = b[z - 1][y][x] + b[z + 1][y][x] + b[z][y - 1][x] + b[z][y + 1][x];"""
    calls = "h(a, b, n, n, n, n);" * 20
    shell.write(
        "a.c",
        f"void h(double ***, ...); void f(double ***a, double ***b, int n) {{ {nest} {calls} }}\n"
        "void g(double ***a, double ***b, int n) { f(a, b, n); }",
    )
    flags = ("-fml-parallelize", "-fml-policy=heuristic", "-O2", "-S", "a.c", "-o", "-")
    before, _, after = shell.run("pcc", *flags).stdout.partition("\ng:")
    assert "callq\tf." in before  # its attempt at threads
    assert "callq\tg." not in after.partition(".Lfunc_end")[0]
