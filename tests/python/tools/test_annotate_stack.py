"""`irgraph annotate` writes no pragma whose frames could overflow a worker's stack."""

import re

import pytest

C = r"""
#include <math.h>
unsigned out[4096];
static unsigned down(unsigned n) { return n ? down(n - 1) * 3 + 1 : 0; }
static unsigned odd(unsigned n);
static unsigned even(unsigned n) { return n ? odd(n - 1) * 3 : 0; }
static unsigned odd(unsigned n) { return n ? even(n - 1) + 1 : 1; }
static unsigned apply(unsigned (*f)(unsigned), unsigned n) { return f(n); }
inline unsigned inlined(unsigned n) { return n ? inlined(n - 1) * 3 + 1 : 0; }
#define FILL(w, i) for (int k = 0; k < sizeof w / sizeof *w; k++) w[k] = k * i
#define FRAME(name, n, more) \
  static unsigned name(unsigned i) { unsigned w[n]; FILL(w, i); return w[i % n] + more; }
FRAME(small, 1000, 0) FRAME(large, 200000, 0) FRAME(half, 40000, 0) FRAME(halves, 40000, half(i))
struct rows { char tag; struct { double cells[100]; } row[400]; } table;
static unsigned by_value(struct rows copy, unsigned i) { return copy.row[i % 9].cells[0]; }

void f(void) {
  for (unsigned i = 0; i < 4096; i++) out[i] = small(i) + small(i + 1) + floor(i); // threaded
  for (unsigned i = 0; i < 4096; i++) out[i] = down(i); // `down` is recursive
  for (unsigned i = 0; i < 4096; i++) out[i] = even(i); // is recursive
  for (unsigned i = 0; i < 4096; i++) out[i] = apply(down, i); // `down` is recursive
  for (unsigned i = 0; i < 4096; i++) out[i] = inlined(i); // `inlined` is recursive
  for (unsigned i = 0; i < 4096; i++) out[i] = large(i); // needs 781 KB
  for (unsigned i = 0; i < 4096; i++) out[i] = halves(i); // needs 312 KB
  for (unsigned i = 0; i < 4096; i++) out[i] = by_value(table, i); // needs 312 KB
  for (unsigned i = 0; i < 4096; i++) { // needs 781 KB
    unsigned w[200000];
    FILL(w, i);
    out[i] = w[i];
  }
  unsigned a[30000], b[30000], c[30000];
  for (unsigned i = 0; i < 4096; i++) { // needs 351 KB
    FILL(a, i); FILL(b, i); FILL(c, i);
    out[i] = a[i] + b[i] + c[i];
  }
  unsigned shared[200000];
  for (unsigned i = 0; i < 200000; i++) shared[i] = i; // threaded
  out[0] = shared[out[1]];
}
"""
CXX = r"""
#include <array>
#include <vector>
struct Chain {
  unsigned length;
  Chain(unsigned n);
};
Chain::Chain(unsigned n) : length(n ? Chain(n - 1).length + 1 : 0) {}
template <class T> T down(T n) { return n ? down(n - 1) * 3 + 1 : 0; }
unsigned out[4096];
void f(std::vector<unsigned> &v) {
  auto self = [](auto again, unsigned n) -> unsigned { return n ? again(again, n - 1) + 1 : 0; };
  for (auto &each : v) each *= 3; // threaded
  for (unsigned i = 0; i < 4096; i++) out[i] = down(i); // is recursive
  for (unsigned i = 0; i < 4096; i++) out[i] = Chain(i).length; // is recursive
  for (unsigned i = 0; i < 4096; i++) out[i] = self(self, i); // is recursive
  for (unsigned i = 0; i < 4096; i++) out[i] = std::array<int, 100000>{1}[i]; // needs 39
}
"""
THREAD_LOCAL = """
_Thread_local char buffer[1 << 24];
void f(int *out) {
  for (int i = 0; i < 4096; i++) out[i] = i; // needs 16384 KB
}
"""


@pytest.mark.parametrize(
    ("name", "text"), [("a.c", C), ("a.cpp", CXX), ("a.c", THREAD_LOCAL)], ids=["c", "cxx", "tls"]
)
def test_only_loops_with_small_frames_get_a_pragma(shell, name, text):
    shell.write(name, text)
    done = shell.run("irgraph", "annotate", name, "--", "-O2", "-fml-policy=all")
    notes = dict(re.findall(r":(\d+):3: note: loop left alone: (.*)", done.stderr))
    for number, line in enumerate(text.splitlines(), 1):
        if expected := line.partition(" // ")[2]:
            has_pragma = re.search(rf"#pragma omp(.*\\\n)*.*\n{re.escape(line)}", done.stdout)
            assert expected in ("threaded" if has_pragma else notes.get(str(number), "")), line
