"""Callees that are not what their names or their bodies in the loop's file suggest."""

import pytest

from tests.twin_builds import assert_twins

# Too long for clang to inline.
LONG = " ".join(f"x = x * x + {number};" for number in range(150))
IN_ORDER = """
#include <stdio.h>
static unsigned a[400000];
void apply(unsigned *a, int n);
int main(void) {
  unsigned hash = 0;
  apply(a, 400000);
  for (int i = 0; i < 400000; i++)
    hash = hash * 31 + a[i];
  printf("%u\\n", hash);
}
"""
COUNTING = "static unsigned calls; unsigned weight(unsigned x) { return x + calls++; }"
LIBRARY = "$CC {} -fPIC -shared library.c -o library.so; clang -O2 main.c ./library.so -o p"


def applying(callee, mark):
    return f"""{callee}
    void apply(unsigned *a, int n) {{
      for (int i = 0; i < n; i++) // {mark}
        a[i] = weight(a[i] + i);
    }}"""


def weight(prefix="", name="weight", body=LONG):
    return f"{prefix} unsigned {name}(unsigned x) {{ {body} return x * 3; }}"


ALIAS = weight("static", "own") + 'unsigned weight(unsigned) __attribute__((alias("own")));'
BEHIND_A_HELPER = f"""{weight()}
    __attribute__((noinline)) static unsigned helper(unsigned x) {{ return weight(x) + 1; }}
    #define weight helper"""
IFUNC = f"""{weight("static", "own")} static void *choose(void) {{ return own; }}
    unsigned weight(unsigned) __attribute__((ifunc("choose")));"""


@pytest.mark.parametrize(
    ("callee", "flags", "rival", "mark"),
    [
        pytest.param(weight(), "", COUNTING, "alone", id="interposed"),
        pytest.param(weight(), "", "", "threads", id="not interposed"),
        pytest.param(weight(), "-ffast-math", COUNTING, "alone", id="with no fold log"),
        pytest.param(weight(), "-flto", COUNTING, "alone", id="link-time optimisation"),
        pytest.param(weight(body=""), "", COUNTING, "threads", id="inlined"),
        pytest.param(weight(body=""), "-O0", COUNTING, "alone", id="unoptimised"),
        pytest.param(weight(), "-fvisibility=protected", COUNTING, "threads", id="protected"),
        pytest.param(weight(), "-Wl,-Bsymbolic", COUNTING, "threads", id="bound by the linker"),
        pytest.param(ALIAS, "", COUNTING, "alone", id="alias"),
        pytest.param(BEHIND_A_HELPER, "", COUNTING, "alone", id="behind a helper"),
        pytest.param(IFUNC, "", COUNTING, "alone", id="ifunc"),
        pytest.param(weight("inline"), "", COUNTING, "alone", id="inline definition"),
        pytest.param(weight("inline", body=""), "", COUNTING, "threads", id="inlined definition"),
    ],
)
def test_a_library_runs_the_callee_that_clangs_would(shell, callee, flags, rival, mark):
    files = {"library.c": applying(callee, mark), "main.c": IN_ORDER + rival}
    assert_twins(shell, files, LIBRARY.format(flags))


def test_a_loop_that_clang_inlines_is_not_interposed(shell):
    calls = " ".join(f"if (n == 400000 - {number}) first(a, n);\n" for number in range(20))
    library = f"""
    void first(unsigned *a, int n) {{
      for (int i = 0; i < n; i++) // threads
        a[i] = a[i] * 3 + i;
    }}
    void apply(unsigned *a, int n) {{ {calls} }}"""
    files = {"library.c": library, "main.c": IN_ORDER + "void first(unsigned *a, int n) {}"}
    assert_twins(shell, files, LIBRARY.format(""))


def calling(prelude, statements, mark):
    loops = (f"for (int i = 0; i < 400000; i++) // {mark}\n{{ {each}; }}\n" for each in statements)
    return f"""{prelude}
    #include <stdio.h>
    static double a[400000], b[400000];
    int main(void) {{
      double sum = 0;
      {"".join(loops)}
      for (int i = 0; i < 400000; i++)
        sum = sum * 0.999 + a[i] + b[i];
      printf("%a\\n", sum);
    }}"""


NAMESAKES = {
    "long labsl(long x)": "labsl(i)",
    "double exp10(double x)": "exp10(i)",
    "int sincos(double x, double *s, double *c)": "sincos(i, 0, 0)",
    "int clog(int x)": "clog(i)",
    "float round(float x)": "round(i)",
    "double tan(double x)": "tan(i)",
    "double other(double x)": "other(i)",
}
LABELS = 'double tan(double) __asm__("own"), other(double) __asm__("j1");'
BUILT_INS = {
    "double tan(double x)": "tan(i)",
    "int memcmp(const void *x, const void *y, unsigned long n)": "memcmp(b, b, 8)",
}


@pytest.mark.parametrize(
    ("prelude", "calls", "flags"),
    [
        pytest.param(LABELS, NAMESAKES, "-std=c11", id="names, prototypes and labels"),
        pytest.param("#include <math.h>", {"double y0(double x)": "y0(i)"}, "", id="redeclared"),
        pytest.param("", BUILT_INS, "-fno-builtin", id="no built-ins"),
    ],
)
def test_functions_only_named_like_the_librarys(shell, prelude, calls, flags):
    statements = [f"a[i] += {call}" for call in calls.values()]
    definitions = "".join(f"{prototype} {{ return count++; }}" for prototype in calls)
    files = {
        "main.c": calling(f"{prelude}\n{';'.join(calls)};", statements, "alone"),
        "own.c": f"{prelude}\nstatic int count; {definitions}",
    }
    assert_twins(shell, files, f"clang -w {flags} -c own.c; $CC -w {flags} main.c own.o -lm -o p")


def test_the_files_own_library_functions_are_called_for_built_ins(shell):
    source = """
    #include <stdio.h>
    static volatile unsigned calls;
    static struct { char bytes[400]; } from[9000], to[9000];
    static double a[9000];
    double fmod(double x, double y) { return x + calls++; }
    double floor(double x) { return (long)x; }
    void *memcpy(void *to, const void *from, unsigned long size) {
      for (calls++; size--;)
        ((volatile char *)to)[size] = ((const char *)from)[size];
      return to;
    }
    int main(void) {
      for (int i = 0; i < 9000; i++) // alone
        a[i] = fmod(i, 3);
      for (int i = 0; i < 9000; i++) // threads
        a[i] += floor(i * 0.3);
      for (int i = 0; i < 9000; i++) // alone
        to[i] = from[8999 - i];
      printf("%a %d\\n", a[8000], to[calls % 9].bytes[0]);
    }"""
    assert_twins(shell, {"main.c": source}, "$CC -fno-math-errno main.c -o p")


@pytest.mark.parametrize("compiler", ["$CC -D_GNU_SOURCE", "$CXX -x c++"])
def test_libms_extensions_get_threads(shell, compiler):
    statement = """int sign; sincos(i, a + i, b + i);
      a[i] += j0(i) + y1f(i + 1) + jnl(2, i) + exp10(i % 9) + __builtin_exp10f(i % 5);
      b[i] += lgamma_r(i - 99.5, &sign) + lgammaf_r(i + 1, &sign) + nexttowardf(i, 0) + sign"""
    files = {"main.c": calling("#include <math.h>", [statement], "threads")}
    assert_twins(shell, files, f"{compiler} main.c -lm -o p")


@pytest.mark.parametrize(("compiler", "level"), [("$CC -D_GNU_SOURCE", 2), ("$CXX -x c++", 3)])
def test_fortified_block_calls_get_threads(shell, compiler, level):
    source = """
    #include <stdio.h>
    #include <string.h>
    #include <strings.h>
    static char rows[9000][64], copies[9000][64], shared[64];
    __attribute__((noinline)) void copy(char *to, const char *from, long size) {
      for (int i = 0; i < 9000; i++) // threads
        memmove(to + i * size, from + i * size, size);
    }
    int main(int count, char **words) {
      char scratch[64];
      unsigned hash = 0;
      for (int i = 0; i < 9000; i++) // threads
        memset(rows[i], i, 64);
      for (int i = 0; i < 9000; i++) { // threads
        bzero(scratch, 64);
        memcpy(mempcpy(scratch, rows[i], 8), rows[8999 - i], 8);
        memcpy(shared, scratch, 64);
        copies[i][0] = shared[i % 64];
      }
      copy(rows[0], copies[0], 63 + count);
      for (int i = 0; i < 9000; i++)
        hash = hash * 31 + rows[i][0];
      printf("%u\\n", hash);
    }"""
    assert_twins(shell, {"main.c": source}, f"{compiler} -D_FORTIFY_SOURCE={level} main.c -o p")
