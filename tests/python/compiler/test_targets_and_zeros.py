"""Bits that depend on the instruction set that a loop ends up in, or on the order of two zeros."""

import pytest

from tests.twin_builds import HAS_FMA, assert_twins

needs_fma = pytest.mark.skipif(not HAS_FMA, reason="this processor has no fused multiply-add")

MAIN = """
#include <stdio.h>
#include <string.h>
double in[N + 3], out[N + 1];
int main(int count, char **words) {
  unsigned long hash = 1, bits;
  for (int i = 0; i < N + 3; i++)
    in[i] = 1 + i % 977 / 7.0;
  work(count);
  for (int i = 0; i < N; i++) {
    memcpy(&bits, out + i, 8);
    hash = (hash ^ bits) * 1099511628211ul + (hash >> 40);
  }
  printf("%lx\\n", hash);
}"""
ARRAYS = "#include <math.h>\n#define N 30000\nextern double in[N + 3], out[N + 1];\n"
LOOP = """{
  for (int i = 0; i < n; i++) // MARK
    out[i] = in[i] * in[i + 1] + in[i + 2] / in[i + 3];
}
"""
THREADED = LOOP.replace("MARK", "threads")
FMA = '__attribute__((target("avx2,fma"), noinline))'
BY_POINTER = f"""static void kernel(int n) {THREADED}
    {FMA} static void run(void (*f)(int)) {{ f(N); }}
    void work(int) {{ run(kernel); }}"""
BY_LAMBDA = f"""template <class F> {FMA} void run(F f) {{ f(N); }}
    void work(int) {{ run([](int n) {LOOP}); }}"""
BY_DESTRUCTOR = f"""struct Late {{ int n; ~Late() {THREADED} }};
    {FMA} void work(int) {{ Late late{{N}}; }}"""
BY_VIRTUAL_CALL = f"""struct Job {{ virtual void run(int) = 0; }};
    struct Blend : Job {{ void run(int n) {THREADED} }};
    {FMA} void work(int) {{ Blend blend; Job *job = &blend; job->run(N); }}"""
FLATTENED = f"""struct Late {{ int n; ~Late() {THREADED} }};
    {FMA} __attribute__((flatten)) void work(int) {{ Late one{{N}}, two{{N / 2}}; }}"""
IN_CLONES = f"""static void kernel(int n) {LOOP}
    static void (*const table[])(int) = {{kernel}};
    __attribute__((target_clones("fma", "default"))) void work(int) {{ table[0](N); }}"""


@needs_fma
@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("BY_POINTER", ""),
        ("BY_POINTER", "-ffp-contract=fast -g"),
        ("BY_POINTER", "-frounding-math"),
        ("BY_LAMBDA", ""),
        ("BY_DESTRUCTOR", ""),
        ("BY_VIRTUAL_CALL", ""),
        ("FLATTENED", ""),
        ("FLATTENED", "-O0"),
        ("IN_CLONES", ""),
    ],
)
def test_a_loop_takes_the_target_that_it_is_inlined_into(shell, name, flags):
    assert_twins(
        shell, {"main.cpp": ARRAYS + globals()[name] + MAIN}, f"$CXX {flags} main.cpp -o p"
    )


@needs_fma
@pytest.mark.parametrize(
    ("head", "other_flags"), [("inline", "-fno-inline"), ("template <class = void>", "")]
)
def test_the_linker_chooses_between_the_same_copies(shell, head, other_flags):
    """Clang inlines every call of the first file, so the second never gets that file's copy."""
    blend = f"{ARRAYS}{head} void blend(double *out, double *in, int n) {LOOP}"
    calls = "".join(f"if (mode == {k}) blend(out + {k & 1}, in, N - {k});\n" for k in range(20))
    files = {
        "blend.h": blend.replace("MARK", "threads"),
        "fused.cpp": f'#include "blend.h"\nvoid fused(int mode) {{ {calls} }}',
        "main.cpp": f'#include "blend.h"\nvoid work(int mode) {{ {calls} }}{MAIN}',
    }
    script = f"$CXX -mfma -c fused.cpp; $CXX {other_flags} -c main.cpp; $CXX fused.o main.o -o p"
    assert_twins(shell, files, script)


@needs_fma
@pytest.mark.parametrize("flags", ["-O0", "-fno-inline"])
def test_a_nest_calls_the_copy_that_the_linker_chooses(shell, flags):
    shared = "inline double blend(double a, double b) { return a * b + 3 / a; }\n"
    nest = """void work(int) {
      for (int i = 0; i < 160; i++)
        for (int j = 0; j < 160; j++)
          for (int k = 0; k < 160; k++)
            out[i * 160 + j] += blend(in[i * 160 + k], in[k * 160 + j]);
    }"""
    files = {"fused.cpp": shared + "auto kept = blend;", "main.cpp": ARRAYS + shared + nest + MAIN}
    assert_twins(shell, files, f"clang++ -mfma -c fused.cpp; $CXX {flags} fused.o main.cpp -o p")


@pytest.mark.parametrize(("inlining", "flags"), [("always_inline", "-g"), ("noinline", "")])
def test_folds_in_a_nodebug_function(shell, inlining, flags):
    source = f"""
    __attribute__((nodebug, {inlining})) static inline double power(double x, double y) {{
      return pow(x, y);
    }}
    void work(int count) {{
      double y[2] = {{count, count}};
      y[0] = -1;
      for (int i = 0; i < N; i++)
        out[i] = power(in[i] + i * 1e-5, y[0]);
      y[0] = out[count];
      out[0] = y[count];
    }}"""
    assert_twins(shell, {"main.c": ARRAYS + source + MAIN}, f"$CC {flags} main.c -lm -o p")
    assert b"pcc positions" not in shell.read("p")


def test_an_extremum_that_starts_from_negative_zero(shell):
    def extremum(name, kind, update, mark):
        return f"""
        __attribute__((noinline)) {kind} {name}({kind} m) {{
          for (int i = 0; i < 90000; i++) // {mark}
            m = {update};
          return m;
        }}"""

    source = f"""
    #include <math.h>
    #include <stdio.h>
    double x[90000];
    float y[90000];
    volatile double zero, not_a_number = NAN;
    {extremum("greatest", "double", "fmax(fabs(x[i]), m)", "alone")}
    {extremum("least", "float", "fminf(fabsf(y[i]), m)", "alone")}
    {extremum("from_others", "double", "fmax(fabs(x[i]), m)", "threads")}
    {extremum("compared", "double", "x[i] > m ? x[i] : m", "threads")}
    int main(void) {{
      double m = -0.0;
      for (int i = 0; i < 90000; i++) // alone
        m = fmax(fabs(x[i]), m);
      printf("%a %a %a %a\\n", m, greatest(-zero), least(-zero), compared(-zero));
      x[0] = x[89999] = not_a_number;
      printf("%a %a %a\\n", from_others(zero), from_others(-1), from_others(not_a_number));
      printf("%a %a\\n", compared(-1), compared(not_a_number));
    }}"""
    assert_twins(shell, {"main.c": source}, "$CC main.c -lm -o p")


def test_libms_fmax_forgets_at_a_signalling_nan(shell):
    source = """
    void work(int count) {
      double m = 0;
      in[N - 9] = __builtin_nans("");
      for (int i = 0; i < N; i++) // alone
        m = fmax(m, fabs(in[i]));
      out[0] = m;
    }"""
    assert_twins(shell, {"main.c": ARRAYS + source + MAIN}, "$CC -Oz main.c -lm -o p")


def test_a_zero_that_only_clang_knows_decides_no_tie(shell):
    source = """
    void work(int count) {
      double floor[2] = {count, count};
      for (int i = 0; i < N; i++)
        in[i] *= -0.0;
      floor[0] = 0;
      for (int i = 0; i < N; i++)
        out[i] = fmax(in[i], floor[0]);
      floor[0] = out[count];
      out[0] = floor[count];
    }
    void known(void) {
      for (int i = 0; i < N; i++) { // threads
        double m = 0;
        for (int k = 0; k < 4; k++)
          m = fmax(m, in[i + k]);
        out[i] *= copysign(1, fmax(in[i], 0)) + m;
      }
    }
    #define work(count) (work(count), known())
    """
    assert_twins(shell, {"main.c": ARRAYS + source + MAIN}, "$CC main.c -lm -o p")
