"""`irgraph annotate` reads headers, names and types as the parser does, macros and scopes included.

Each loop's comment has words of its pragma, or of the note that says why it has none.
"""

import re

import pytest

C = r"""
#include <math.h>
#define LESS(a, b) a < b
#define START 0
#define UNROLL _Pragma("GCC unroll 2")
int calls;
double *in, result;
union cell { int n; double d; };
struct row { struct { int n; union { double *p; long bits; }; }; };
static int max(int a, int b) { calls++; return a > b ? a : b; }
static int min(int a, int b) { return a < b ? a : b; }
static double at(int i) { return in[i]; }
static double late(int i);
static void keep(double *t) { result = *t; }
#define F(name, ...) void name(double *a, int n, ##__VA_ARGS__)

F(test) { for (int i = 0; LESS(i, n); i++) a[i] = i; } // if (n >= 2)
F(start) { int i; for (i = START; n > i; i = i + 1) a[i] = i; } // if (n >= 2)
F(hinted) { UNROLL for (int i = 0; i < n; i++) a[i] = i; } // a pragma or an attribute
F(counts, int m) { for (int i = max(m, 0); i < n; i++) a[i] = i; } // may have a side effect
F(asks, int m) { for (int i = min(m, 0); i < n; i++) a[i] = i; } // (min(m, 0))
F(steps) { for (int i = 0; i < n; i += 2) { a[i] = i; i++; } } // may change `i`
F(skips) { for (int i = 0; i < n; i++) { a[i] = i; continue; } } // if (n >= 2)
F(punned, union cell *u) { for (int i = 0; i < u->n; i++) a[i] = i; } // change its bound
F(split, int *e, int *m) { for (int i = 0; i < *m; i++) a[i] = frexp(a[i], e + i); } // its bound
F(nested, struct row *r) { for (int i = 0; i < r->n; i++) r->p[i] = i; } // (long long)r->p
F(rows, int m) { double (*p)[m] = (void *)a; for (int i = 0; i < n; i++) *p[i] = i; } // m >= 1
F(global) { for (int i = 0; i < n; i++) a[i] = at(i); } // (long long)in
F(hidden) { enum { in }; for (int i = 0; i < n; i++) a[i] = at(i); } // `in`, which has no name
F(early) { for (int i = 0; i < n; i++) a[i] = late(i); } // `later`, which has no name
F(cleaned) {
  double t __attribute__((cleanup(keep))) = 0;
  for (int i = 0; i < n; i++) a[i] = t = i; // lastprivate(t)
}
F(partly) {
  int i;
  for (i = 0; i < n; i++) a[i] = i; // if (n >= 2)
  #pragma omp parallel
  {
    #pragma omp for
    for (i = 0; i < n; i++) a[i] += i;
  }
}
double *later;
static double late(int i) { return later[i]; }
#define in 0
F(replaced) { for (int i = 0; i < n; i++) a[i] = at(i); } // `in`, which has no name
"""

CXX = r"""
double *in;
static double at(int i) { return in[i]; }
namespace far { double *in; double at(int i) { return in[i]; } }
struct Base { double *in; };
void risk();
struct Empty {};
struct Row : Empty, Base { int n; };
struct Made { double x; Made() {} };
#define F(name, ...) void name(double *a, int n, ##__VA_ARGS__)

F(global) { for (int i = 0; i < n; i++) a[i] = at(i); } // (long long)in
F(other) { for (int i = 0; i < n; i++) a[i] = far::at(i); } // `in`, which has no name
struct Heir : Base { F(member); };
F(Heir::member) { for (int i = 0; i < n; i++) a[i] = at(i); } // `in`, which has no name
namespace near { namespace { double *in; }
F(inner) { for (int i = 0; i < n; i++) a[i] = at(i); } // `in`, which has no name
}
template <int in> F(parameter) {
  [](double *b, int m) { for (int i = 0; i < m; i++) b[i] = at(i); }(a, n); // which has no name
}
template void parameter<1>(double *, int);
F(bases, Row &r) { for (int i = 0; i < r.n; i++) r.in[i] = i; } // r.n >= 2
void bound(int *p, const int &n) { for (int i = 0; i < n; i++) p[i] = i; } // change its bound
F(made) { Made t; for (int i = 0; i < n; i++) a[i] = t.x = i; } // its own `t`
F(tries) { int i; try { for (i = 0; i < n; i++) a[i] = i; } catch (...) {} } // if (n >= 2)
F(handles) {
  int i;
  try { for (i = 0; i < n; i++) a[i] = i; risk(); } catch (int) { *a = i; } // read later
}
"""

OPENACC = r"""
static int min(int a, int b) { return a < b ? a : b; }
struct Row {
  double *p;
  int n;
  void fill() { [&] { for (int i = 0; i < n; i++) p[i] = i; }(); } // object or closure
};
void use(Row &row) { row.fill(); }
double a[99999];
void f(int n) { for (int i = 0; i < min(n, 99999); i++) a[i] = i; } // acc parallel loop
"""


@pytest.mark.parametrize(
    ("name", "text", "dialect"),
    [("a.c", C, "openmp"), ("a.cpp", CXX, "openmp"), ("a.cpp", OPENACC, "openacc")],
    ids=["c", "cxx", "openacc"],
)
def test_each_loop_gets_its_pragma_or_its_note(shell, name, text, dialect):
    shell.write(name, f"{text}int line = __LINE__;\n")  # which keeps each pragma on its loop's line
    done = shell.run("irgraph", "annotate", name, "--dialect", dialect, "--", "-fml-policy=all")
    notes = dict(re.findall(r":(\d+):\d+: note: loop left alone: (.*)", done.stderr))
    for number, line in enumerate(done.stdout.splitlines(), 1):
        code, _, expected = line.partition(" // ")
        pragma = "".join(re.findall(r'_Pragma\("((?:omp|acc) parallel.*)"\)', code))
        assert expected in (pragma or notes.get(str(number), "")), line
    assert ('_Pragma("acc routine seq") static int min' in done.stdout) == (dialect == "openacc")
