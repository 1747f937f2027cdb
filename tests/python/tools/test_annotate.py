"""`irgraph annotate` writes pragmas that GCC and clang build, and that change no result."""

import json
import re
import stat

import pytest

# Each kernel is called on arrays that are apart, equal and overlapping, and with no iterations.
KERNELS = r"""
#include <stdio.h>
#define N 60000
static double x[2 * N], y[2 * N], last;
static int cell;
static unsigned mix(unsigned v) { return (v ^ v >> 7) * 2654435761u; }

void scale(double *out, const double *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i] * 1.1 + 0.3;
}

double temporaries(double *out, const double *in, int n) {
  int i, k;
  double t, kept = -1;
  for (i = 0; i < n; i++) {
    t = in[i];
    for (k = 0; k < 5; k++)
      t = t * 0.7 + k;
    out[i] = kept = t;
  }
  return kept;
}

long sums(int n) {
  long total = 7;
  unsigned most = 3;
  for (int i = 0; i < n; i++) {
    total += mix(i) >> 9;
    if (mix(i) > most)
      most = mix(i);
  }
  return total + most;
}

long histogram(int n) {
  int bins[16] = {5};
  for (int i = 0; i < n; i++)
    bins[mix(i) >> 28]++;
  return bins[0] * 1000003L + bins[9];
}

void globals(void) {
  for (cell = 0; cell < 3000; cell++) {
    last = 0.5;
    for (int k = 0; k < cell; k++)
      last = last * 0.9 + k;
    y[cell] = last;
  }
}

void rows(void) {
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 30000; j++)
      y[i * 30000 + j] += i - j;
}

int main(void) {
  const int shifts[] = {N, 0, 1, N - 1};
  for (int i = 1; i < 2 * N; i++)
    x[i] = x[i - 1] * 0.5 + i % 17;
  for (int c = 0; c < 5; c++) {
    int n = c < 4 ? N : 0;
    double sum = 0;
    scale(x + shifts[c % 4], x, n);
    printf("%a ", temporaries(x + shifts[c % 4], x, n));
    globals();
    rows();
    for (int i = 0; i < 2 * N; i++)
      sum = sum * 0.99999 + x[i] + y[i];
    printf("%a %ld %ld %d %a\n", sum, sums(n), histogram(n), cell, last);
  }
}
"""

CXX = r"""
#include <cstdio>
#include <vector>
template <class T> void shift(T *out, const T *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i] / 3 + 1;
}
void add(std::vector<double> &out, const std::vector<double> &in) {
  for (std::size_t i = 0; i < out.size(); i++)
    out[i] += in[i] / 7;
  for (double &v : out)
    v /= 3;
}
struct Grid {
  float *cells;
  int count;
  void halve() {
    for (int i = 0; i < count; i++)
      cells[i] /= 2;
  }
};
int main() {
  std::vector<double> a(200000, 1.5), b(200000, 0.1);
  std::vector<float> c(200000, 7);
  shift(a.data() + 50000, a.data(), 100000);
  shift(c.data() + 100000, c.data(), 100000);
  add(a, b);
  add(a, a);
  Grid{c.data(), 150000}.halve();
  double sum = 0;
  for (int i = 0; i < 200000; i++)
    sum = sum * 0.99999 + a[i] + c[i];
  std::printf("%a\n", sum);
}
"""

FILL = b"void fill(double *a, int n) {\n  for (int i = 0; i < n; i++)\n    a[i] = i;\n}\n"
RULES = ("--", "-fml-policy=heuristic")


def annotated(shell, name, *arguments):
    """Annotate in place. Return the pragmas, each on one line."""
    shell.run("irgraph", "annotate", name, "--in-place", *arguments)
    text = re.sub(r"\s*\\\n\s*", " ", shell.read(name).decode())
    return re.findall(r"#pragma (.*)", text)


def output(shell, compiler, name, *flags):
    shell.run(compiler, "-O1", "-Werror", *flags, name, "-o", "program")
    return shell.run("./program", OMP_NUM_THREADS="3", OMP_WAIT_POLICY="passive").stdout


def test_openmp_keeps_the_bits(shell):
    shell.write("serial.c", KERNELS)
    shell.write("a.c", KERNELS)
    pragmas = annotated(shell, "a.c", *RULES)
    wanted = [
        r"if \(n >= \d+ && .*\(long long\)in \+ 8LL \* n <= \(long long\)out",
        r"private\(t, k\) firstprivate\(kept.* lastprivate\(kept\) if",
        r"reduction\(\+: total\) reduction\(max: most\)",
        r"reduction\(\+: bins\)",
        r"schedule\(.*lastprivate\(cell, last\)",
        r"collapse\(2\)",
    ]
    for pattern, pragma in zip(wanted, pragmas, strict=True):
        assert re.match(f"omp parallel for .*{pattern}", pragma)
    for compiler in ("gcc", "clang"):
        expected = output(shell, compiler, "serial.c")
        assert output(shell, compiler, "a.c", "-fopenmp") == expected
        assert output(shell, compiler, "a.c") == expected

    once = shell.read("a.c")
    annotated(shell, "a.c", *RULES, "-fopenmp")
    assert shell.read("a.c") == once


def test_openacc_keeps_the_bits(shell):
    shell.write("serial.c", KERNELS)
    shell.write("a.c", KERNELS)
    pragmas = annotated(shell, "a.c", "--dialect", "openacc", *RULES)
    assert pragmas[0] == "acc routine seq"
    assert re.match(r"acc parallel loop copyin\(in\[0:n]\) copyout\(out\[0:n]\) if ", pragmas[1])
    assert any("reduction(+: total)" in pragma for pragma in pragmas)
    assert output(shell, "gcc", "a.c", "-fopenacc") == output(shell, "gcc", "serial.c")
    assert annotated(shell, "a.c", "--dialect", "openacc", *RULES) == pragmas


def test_cxx_keeps_the_bits(shell):
    shell.write("a.cpp", CXX)
    expected = output(shell, "g++", "a.cpp")
    pragmas = annotated(shell, "a.cpp")
    assert len(pragmas) == 4
    assert "out.size() >= " in pragmas[1]
    assert "this->count >= " in pragmas[3]
    for compiler in ("g++", "clang++"):
        assert output(shell, compiler, "a.cpp", "-fopenmp") == expected


REFUSED = {
    "inspect": "for (int i = 0; i < n; i++) for (int k = 0; k < 99; k++) a[p[i]] += k;",
    "`for` loop": "int i = 0; while (i < n) a[i++] = 1;",
    "change its bound": "for (int i = 0; i < *count; i++) p[i] = i;",
    "change its start": "for (int i = p[0]; i < n; i++) p[i] = i;",
    "read later": "int i; for (i = 0; i < n; i++) a[i] = 1; *count = i;",
    "pointer may reach `shared`": "for (int i = 0; i < n; i++) { shared = i; a[i] = shared; }",
    "may wrap": "for (unsigned i = 9; i != n; i++) a[i] = 1;",
    "not a constant": "for (int i = 0; i < n; i += step) a[i] = 1;",
    "stack": "static int big[1 << 20]; for (int i = 0; i < n; i++) big[i * i & 0xfffff]++;",
    "size of `h`": "{ int *restrict h = p; for (int i = 0; i < n; i++) h[i * i & 255]++; }",
    "NaN": "double m = 0; for (int i = 0; i < n; i++) if (a[i] > m) m = a[i]; *a = m;",
    "product": "double u = .1, v = .3; for (int i = 0; i < n; i++) a[i] = u * v + a[i];",
    "errno": "for (int i = 0; i < n; i++) a[i] = log(a[i]); *count = errno;",
    "pragma or an attribute": '_Pragma("GCC unroll 2") for (int i = 0; i < n; i++) a[i] = 1;',
}


def test_loops_with_no_safe_pragma_get_a_note(shell):
    head = ["#include <errno.h>", "#include <math.h>", "double shared;"]
    functions = [
        f"void f{number}(double *a, int *p, int *count, int n, int step) {{ {body} }}"
        for number, body in enumerate(REFUSED.values())
    ]
    source = shell.write("a.c", "\n".join([*head, *functions, ""]))
    done = shell.run("irgraph", "annotate", "a.c", "--", "-fml-policy=all")
    assert done.stdout == source.read_text()
    notes = dict(re.findall(r"a.c:(\d+):\d+: note: loop left alone: (.*)", done.stderr))
    for line, words in enumerate(REFUSED, len(head) + 1):
        assert words in notes[str(line)]


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ("#define parallel 1\n", "", "`parallel` is a macro"),
        ("#include <unistd.h>\n", "int f(void) { return fork(); }", "`fork`"),
        ("#include <fenv.h>\n", "void f(void) { fesetround(0); }", "`fesetround`"),
    ],
)
def test_the_rest_of_the_file_can_rule_a_pragma_out(shell, before, after, words):
    shell.write("a.c", before + FILL.decode() + after)
    done = shell.run("irgraph", "annotate", "a.c", "--diff", *RULES)
    assert not done.stdout
    assert words in done.stderr


def test_a_refused_loop_leaves_the_threads_to_the_inner_one(shell):
    loops = "while (i < 90) {\n  for (int j = 0; j < n; j++)\n    a[i][j] = j;\n  i++;\n}"
    shell.write("a.c", f"double a[90][99999];\nvoid f(int i, int n) {{\n{loops}\n}}\n")
    done = shell.run("irgraph", "annotate", "a.c", "--", "-fml-policy=all")
    assert re.search(r"\{\n  #pragma omp parallel for.*\n  for \(int j", done.stdout)


def test_a_headers_templates_are_left_alone(shell):
    template = FILL.replace(b"void fill(double", b"template <class T> void fill(T")
    shell.write("a.h", template + b"void use(double *a, int n) { fill(a, n); }\n")
    done = shell.run("irgraph", "annotate", "a.h", "--diff", *RULES, "-x", "c++")
    assert not done.stdout
    assert "other files may instantiate" in done.stderr


def test_the_users_own_directives_count(shell):
    shell.write(
        "a.c",
        "double offset, a[900000], b[900][900];\n#pragma omp threadprivate(offset)\n"
        "void f(void) {\n  for (int i = 0; i < 900000; i++)\n    a[i] = offset;\n"
        "#pragma omp parallel for\n  for (int i = 0; i < 900; i++)\n"
        "    for (int j = 0; j < 900; j++)\n      b[i][j] = 1;\n}\n",
    )
    assert not shell.run("irgraph", "annotate", "a.c", "--diff", "--", "-fml-policy=all").stdout


def test_line_numbers_stay_if_the_program_uses_them(shell):
    shell.write("a.c", FILL + b"int line = __LINE__;\n")
    lines = shell.run("irgraph", "annotate", "a.c", *RULES).stdout.splitlines()
    assert re.fullmatch(r'  _Pragma\("omp parallel for .*"\) for \(.*', lines[1])
    assert lines[4] == "int line = __LINE__;"


@pytest.mark.parametrize(("use", "form"), [("HERE", "_Pragma("), ("assert(1)", "#pragma")])
def test_line_numbers_stay_if_a_headers_macro_uses_them(shell, use, form):
    shell.write("a.h", "#include <assert.h>\n#define HERE __LINE__, __FILE__\n")
    shell.write("a.c", f'#include "a.h"\n{FILL.decode()}void f(void) {{ {use}; __FILE__; }}\n')
    assert form in shell.run("irgraph", "annotate", "a.c", *RULES).stdout


COUNTS = r"""
#include <limits.h>
#include <stdio.h>
long cells(int n) {
  long total = 0;
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < n; j++)
      total += 1;
  return total;
}
void fill(double *a, int low, int high) {
  for (int i = low; i <= high; i++)
    a[i] = i;
}
int main(int count, char **words) {
  fill(0, INT_MAX, INT_MIN + count - 1);
  printf("%ld\n", cells(1500000000 * count));
}
"""


def test_counts_that_overflow_the_counters_type(shell):
    shell.write("a.c", COUNTS)
    assert (
        "collapse"
        not in shell.run("irgraph", "annotate", "a.c", "--dialect", "openacc", *RULES).stdout
    )
    pragmas = annotated(shell, "a.c", *RULES)
    assert [("guided" in each, "collapse" in each) for each in pragmas] == [(1, 1), (1, 0)]
    shell.write("a.c", shell.read("a.c").replace(b"1500000000", b"15"))  # which takes seconds
    assert output(shell, "gcc", "a.c", "-fopenmp") == "45\n"


def test_an_unsigned_counter_that_falls_gets_a_fixed_schedule(shell):
    source = r"""
    #include <stdio.h>
    double a[900];
    int main(int count, char **words) {
      for (unsigned i = 800 + count; i > 0; i--)
        for (unsigned k = 0; k < i; k++)
          a[i] = a[i] / 2 + k;
      printf("%a\n", a[9] + a[800]);
    }"""
    shell.write("a.c", source)
    expected = output(shell, "gcc", "a.c")
    (pragma,) = annotated(shell, "a.c", *RULES)
    assert "schedule(static, " in pragma
    assert output(shell, "gcc", "a.c", "-fopenmp") == expected


def test_openacc_moves_all_that_a_loop_uses_and_no_more(shell):
    functions = {
        "f(double *a, int n, const double &s)": "a[i] *= s;",
        "g(int n)": "space::a[i] = 1;",
        "h(double *a, double *b, int n, int m)": "if (i > 3 && i < m) b[i] = 1; else a[i] = 1;",
    }
    lines = [f"void {a} {{ for (int i = 0; i < n; i++) {b} }}\n" for a, b in functions.items()]
    shell.write("a.cpp", "".join(["namespace space { double a[99999]; }\n", *lines]))
    done = shell.run("irgraph", "annotate", "a.cpp", "--dialect", "openacc", *RULES)
    assert re.search(r"may change `s`.*\n.*can name `(space::)?a`", done.stderr)
    assert done.stdout.count("_Pragma") == 1
    assert " && m >= 5 && " in done.stdout


@pytest.mark.parametrize("start", [b"/* caf\xe9 */", b"\xef\xbb\xbf/* caf\xc3\xa9 */"])
def test_in_place_keeps_bytes_mode_and_link(shell, start):
    original = start + KERNELS.encode().replace(b"\n", b"\r\n").rstrip()
    real = shell.write("real/a.c", original)
    real.chmod(0o640)
    (link := shell.folder / "link.c").symlink_to("real/a.c")
    assert not shell.run("irgraph", "annotate", "link.c", "--in-place", *RULES).stdout
    changed = real.read_bytes()
    assert b"\\\r\n" in changed
    assert re.sub(rb" *#pragma (.*\\\r\n)*.*\r\n", b"", changed) == original
    assert link.is_symlink()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    assert list(real.parent.iterdir()) == [real]


@pytest.mark.parametrize("tool", [("git", "apply"), ("patch", "--binary", "-p1", "-i")])
def test_the_diff_applies(shell, tool):
    original = b"// \xe9\x0c\r\n" + FILL.replace(b"\n", b"\r\n").rstrip()
    shell.write("my dir/a.c", original)
    command = "irgraph annotate 'my dir/a.c' {} -- -fml-policy=heuristic > {}"
    shell.run("sh", "-c", command.format("", "whole") + " && " + command.format("--diff", "d"))
    assert shell.read("my dir/a.c") == original
    shell.run(*tool, "d", GIT_CEILING_DIRECTORIES=str(shell.folder.parent))
    assert shell.read("my dir/a.c") == shell.read("whole") != original


def test_flags_come_from_the_build_and_headers_stay(shell):
    header = shell.write("project/include/fill.h", FILL)
    shell.write("project/a.c", b'#include "fill.h"\n' + FILL.replace(b"fill(double", b"own(REAL"))
    command = "cc -Iinclude -DREAL=float -c a.c"
    entry = {"directory": str(shell.folder / "project"), "file": "a.c", "command": command}
    shell.write("build/compile_commands.json", json.dumps([entry]))
    done = shell.run("irgraph", "annotate", "project/a.c", "-p", "build", *RULES)
    assert done.stdout.count("#pragma omp") == 1
    assert "fill.h:2:3: note: loop left alone: it is in another file" in done.stderr
    assert header.read_bytes() == FILL


@pytest.mark.parametrize(
    ("name", "text", "mode", "words"),
    [
        ("a.c", FILL[:-3], 0o644, "expected '}'"),
        ("a.txt", FILL, 0o644, "not C or C++"),
        ("a.c", FILL, 0o444, "read-only"),
        ("a.h", FILL, 0o644, "a.h is a header"),
    ],
    ids=["syntax", "language", "read-only", "header"],
)
def test_bad_input_loses_nothing(shell, name, text, mode, words):
    shell.write(name, text).chmod(mode)
    done = shell.run("irgraph", "annotate", name, "--in-place", *RULES, status=1)
    assert words in done.stderr
    assert "Traceback" not in done.stderr
    assert [path.read_bytes() for path in shell.folder.iterdir()] == [text]
