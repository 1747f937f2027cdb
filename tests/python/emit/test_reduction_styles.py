"""Reductions whose threads update the one original, atomically or under a lock."""

import re
import sys
from pathlib import Path

import pytest
from irgraph.invocation.options import TUNING_FILE
from irgraph.legality.judging import analyse
from irgraph.plan.threads.schedules import offers
from irgraph.plan.tuning import Tuned, loop_keys, write_tuning
from irgraph.support import toolchain

PINNED = (sys.executable, Path(__file__).parents[2] / "fuzz" / "pinned_pcc.py")
THREAD = ("-fml-parallelize", "-fml-policy=all", "-fml-report=report.json")
STYLES = {"static atomic", "static critical", "dynamic atomic", "dynamic critical"}

PRELUDE = """
#include <stdio.h>
#define KEY(i) (keys[i] & 63)
#define CELL table[KEY(i)]
#define BUMP(x) x++
#define ONCE(statement) statement
unsigned table[64], total, keys[4000];
static void note(unsigned *cells, int key) { cells[key]++; }
static unsigned spread(unsigned x) { return x * 2654435761u >> 7; }
static unsigned *hide(unsigned *p) { unsigned *volatile hidden = p; return hidden; }
"""
# What stands in front of the loop, its body, and the result.
SHARED = [
    ("", "table[keys[i] & 63]++;", "0"),
    ("", "if (i & 1) --cells[KEY(i)]; else *(cells + (i & 7)) -= spread(keys[i]);", "0"),
    ("", "CELL ^= KEY(i) /* why */\n + __LINE__ * __builtin_COLUMN(); total -= __LINE__;", "0"),
    ("", "table[keys[i] % (sizeof table / sizeof *table)] *= keys[i] | 1;", "0"),
    ("", "int k = keys[i] & 31; table[++k] += k; (void)(table[k]++, k++);", "0"),
    ("", "int k = 0, *q; total += *(q = &k) + i, k = 3; table[*q] |= i;", "0"),
    ("signed char s = 5; short h[9] = {0};", "s += keys[i]; h[i % 9u] -= i * 99L;", "s + h[4]"),
    ("unsigned char s = 3; long t = -1;", "s *= i | 1; t &= ~(1u << i % 9);", "s + t"),
    ("long s = 1L << 40;", "s -= keys[i]; s += (signed char)i; s += keys[i] > 99;", "s"),
    ("unsigned long s = 1;", "switch (i % 3) { case 0: s *= 3; break; case 1: s *= -5; }", "s"),
    ("struct { char a; long b, c[2]; } s = {1, 2};", "s.b += i; s.c[1]--;", "s.a + s.b * s.c[1]"),
    ("struct { int n; unsigned *p; } s = {1, cells};", "s.p[KEY(i)] += 3;", "0"),
    ("int s = 0;", "for (int j = 0; j < 3; j++, s++) table[j] += keys[i];", "s"),
    (
        "int t[4], last = 0;",
        "table[KEY(i)]++; for (int j = 0; j < 4; j++) t[j] = i + j; total += last = t[i & 3];",
        "last",
    ),
    ("", "if (keys[i] & 1) continue; total += i; if (i & 2) continue; CELL -= i;", "0"),
    ("", "if (keys[i] & 1) goto next; total ^= i; next: CELL++;", "0"),
    ("signed char h[4] = {1, -1, 3, -3};", "h[keys[i] & 3] *= -3;", "h[1]"),
    ("struct { int a : 3; } f = {-2}; long s = 0;", "s += f.a; s -= (unsigned short)-i;", "s"),
    ("struct { unsigned a : 7; unsigned char b; } s = {5};", "s.b += i;", "s.a * 256 + s.b"),
    # Only a guard can tell that these overlap.
    ("unsigned *q = hide(&total);", "total += *q + i;", "0"),
    ("unsigned *q = hide(table);", "CELL++; q[i & 63] ^= i;", "0"),
    ("unsigned *q = hide(table), *r = hide(q + 8);", "q[i & 15] *= 3; r[i & 15] += i;", "0"),
]
C_ONLY = [("register int s = 0;", "s += keys[i] & 9;", "s")]
CXX_ONLY = [
    ("std::vector<long> v(64);", "v[KEY(i)] += i;", "v[3] + v[60]"),
    ("std::array<short, 64> v{}; auto &r = v;", "++r[KEY(i)];", "v[3] + v[60]"),
    ("long s = 1; long &r = s;", "r += i; s--;", "s"),
    ("char16_t s = 0;", "for (int j : {1, 2}) s -= i * j;", "s"),
]
# All of these are reductions, which copies can carry out.
COPIED = [
    ("", "BUMP(table[KEY(i)]);", "0"),
    ("", "ONCE(total += i);", "0"),
    ("", "table[KEY(i)]++; note(cells, i & 63);", "0"),
    ("", "cells[KEY(i)]++; note(cells, i & 63);", "0"),
    ("", "total++; total = total + keys[i];", "0"),
    ("", "total *= 1; total += i;", "0"),
    ("", "i & 1 ? total++ : total--;", "0"),
    ("", "total += ({ table[KEY(i)]++; 1; });", "0"),
    ("", "total +=\n#if 1\n i\n#endif\n;", "0"),
    ("unsigned top = 0;", "table[KEY(i)]++; if (keys[i] > top) top = keys[i];", "top"),
    ("double sum = 0;", "table[KEY(i)]++; sum += i;", "sum"),
    ("struct __attribute__((packed)) { char a; int b; } s = {0};", "s.b += i;", "s.b"),
    ("struct { int a, b; } s = {0};", "s.a += i; s.b |= i;", "s.a + s.b"),
    ("struct { int a, b; } s = {0};", "s.a += i; s.b = i;", "s.a + s.b"),
]
MAIN = """
int main(void) {
  static unsigned cells[64];
  for (int i = 0; i < 4000; i++) keys[i] = spread(keys[i ? i - 1 : 0] + i);
  for (unsigned kernel = 0; kernel < sizeof kernels / sizeof *kernels; kernel++)
    for (int n = 0; n < 4000; n = n * 9 + 2) {
      unsigned long hash = kernels[kernel](n, cells) * 31 + total;
      for (int k = 0; k < 64; k++) hash = (hash * 31 + table[k]) * 31 + cells[k];
      printf("%d %lx\\n", kernel, hash);
    }
}
"""


def program(kernels):
    functions = [
        f"unsigned long k{number}(int n, unsigned *__restrict cells) {{ {before}\n"
        f"for (int i = 0; i < n; i++) {{ {body} }} return {result}; }}\n"
        for number, (before, body, result) in enumerate(kernels)
    ]
    names = ", ".join(f"k{number}" for number in range(len(kernels)))
    return "".join([PRELUDE, *functions, f"__typeof__(k0) *kernels[] = {{{names}}};", MAIN])


def offered_styles(source, **options):
    """For each outermost loop outside `main`: None if it is serial, else its styles."""
    loops = analyse(source, [], **options).loops
    offered = offers(loops)
    sites = [it.site for it in loops if it.site.parent is None and it.site.function != "main"]
    return [STYLES & set(offered[site.id]) if site.id in offered else None for site in sites]


def assert_prints_what_clang_prints(shell, flags, **variables):
    shell.run("clang", "-w", *(it for it in flags if "sanitize" not in it), "-o", "plain")
    expected = shell.run("./plain").stdout
    for threads in "1234":
        done = shell.run("./a.out", OMP_NUM_THREADS=threads, **variables)
        assert (done.stdout, done.stderr) == (expected, "")


@pytest.mark.parametrize(
    ("plan", "flags"),
    [
        ("static atomic", ("-O2", "a.c")),
        ("dynamic critical", ("-O1", "a.c")),
        ("dynamic atomic", ("-fsanitize=thread", "a.c")),
        ("static critical", ("-fsanitize=thread", "--driver-mode=g++", "a.cpp")),
    ],
)
def test_updates_in_place_keep_the_bits(shell, plan, flags):
    is_cxx = flags[-1] == "a.cpp"
    kernels = SHARED + (CXX_ONLY if is_cxx else C_ONLY)
    shell.write(flags[-1], "#include <array>\n#include <vector>" * is_cxx + program(kernels))
    assert shell.run(*PINNED, plan, *THREAD, "-w", *flags).stderr == ""
    styled = [it for it in shell.loops() if f"; omp {plan.split()[1]} on " in (it["pragma"] or "")]
    assert [it["function"] for it in styled] == [f"k{n}" for n in range(len(kernels))]
    assert_prints_what_clang_prints(shell, flags, **toolchain.archer_environment())


def test_other_reductions_keep_their_copies(shell):
    source = shell.write("a.c", program(COPIED))
    assert offered_styles(source, fp_reductions=True) == [set()] * len(COPIED)


def test_updates_that_do_not_wrap_or_whose_value_is_used_are_not_shared(shell):
    kernels = [
        ("long s = 0;", "s += i * 0.5;", "s"),
        ("float s = 0;", "s++;", "s"),
        ("_Bool s = 0;", "s |= keys[i];", "s"),
        ("__int128 s = 0;", "s += i;", "s"),
        ("struct { unsigned a : 3; } s = {0};", "s.a += i;", "s.a"),
        ("static _Thread_local int s[64];", "s[KEY(i)]++;", "s[0]"),
        ("", "keys[i] = table[i & 63]++;", "0"),
        ("", "keys[i] += 2;", "0"),
    ]
    assert not any(offered_styles(shell.write("a.c", program(kernels))))


def test_a_template_needs_the_same_updates_in_every_instance(shell):
    template = (
        "template <class T> T NAME(T *a, int n) {{ T s = 0;"
        " for (int i = 0; i < n; i++) s += a[i]; return s; }}"
        " template int NAME(int *, int); template {0} NAME({0} *, int);\n"
    )
    text = "".join(template.format(it).replace("NAME", f"{it}s") for it in ("unsigned", "long"))
    assert offered_styles(shell.write("a.cpp", text)) == [STYLES, set()]


def test_a_restructured_nest_does_not_escape_the_style(shell):
    nest = "for (int j = 0; j < 8; j++) for (int k = 0; k < 8; k++)"
    body = (
        f"if (keys[i] & 1) continue; {nest} grid[k][j] += keys[i] + k;"
        f" unsigned own[8][8]; {nest} own[k][j] = i * j + k; total += own[i & 7][3];"
    )
    shell.write("a.c", program([("static unsigned grid[8][8];", body, "grid[2][5]")]))
    flags = ("-O1", "-fsanitize=thread", "a.c")
    assert shell.run(*PINNED, "static atomic", *THREAD, *flags).stderr == ""
    assert re.search("; omp atomic on total, grid$", shell.loops()[0]["pragma"])
    assert_prints_what_clang_prints(shell, flags, **toolchain.archer_environment())


@pytest.mark.parametrize(
    ("style", "sign"), [("atomic", "atomicrmw add"), ("critical", "@__pcc_await_lock")]
)
def test_a_tuning_file_picks_the_style(shell, style, sign):
    source = shell.write(
        "a.c",
        "void f(int *restrict counts, unsigned char *keys, int n) {"
        " for (int i = 0; i < n; i++) counts[keys[i]]++; }",
    )
    (key,) = loop_keys(analyse(source, []).unit.sites).values()
    write_tuning(shell.folder / TUNING_FILE, {key: Tuned(f"static {style}", "a.c", "f", 1)})
    flags = ("-fml-parallelize", "-fml-policy=heuristic", "-fml-report=report.json", "-O2")
    ir = shell.run("pcc", *flags, "-fno-discard-value-names", "-S", "-emit-llvm", "a.c", "-o-")
    assert shell.loops()[0]["pragma"] == f"omp parallel for; omp {style} on counts"
    region = re.search(r"^define internal void @f\.omp_outlined.*?^}", ir.stdout, re.M | re.S)[0]
    assert sign in region
    assert not re.search(r"noalias [^%]*%counts|access\.group|__pcc_buffer", region)
    assert "__pcc_reduced" not in ir.stdout
