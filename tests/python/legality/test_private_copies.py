"""A thread's copy of a variable or a container must not show: by its address, or by its layout."""

import pytest

from tests.twin_builds import assert_twins, run_twins

ADDRESSES = """
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define N 90000
#define FILL(w) for (int k = 0; k < 8; k++) w[k] = i + k; out[i] = w[i & 7]
static int out[N], global[8];
static _Alignas(65536) int aligned[8];
static uintptr_t where[N];
static uintptr_t number(void *p) { return (uintptr_t)p; }
static char *handed_back(char *p, int depth) { return depth ? handed_back(p, depth - 1) : p; }
static uintptr_t deepest(int depth) { return depth ? deepest(depth - 1) : number(&depth); }
static void show(void) {
  int same = 0;
  for (int i = 0; i < N; i++)
    same += where[i] == where[0];
  printf("%d %d\\n", same, out[N / 2]);
}
int main(void) {
  int t, local[8], *heap = malloc(32);
  uintptr_t last = 0;
  union { int *p; uintptr_t bits; } pun = {heap};
  LOOPS
}"""
WATCHERS = [
    "t = i; out[i] = t; where[i] = number(&t)",
    "t = i; out[i] = t; where[i] = (uintptr_t)&t >> 4 ^ 5",
    "t = i; out[i] = t; where[i] = i >= 0 && out[i] >= 0 ? (uintptr_t)&t : 0",
    "t = i; out[i] = t; last = (uintptr_t)&t; where[i] = last",
    "FILL(local); where[i] = (uintptr_t)&local[3]",
    "FILL(global); where[i] = (uintptr_t)global",
    "FILL(global); where[i] = (char *)global - (char *)out",
    "FILL(heap); where[i] = (uintptr_t)&heap",
    "FILL(heap); where[i] = *(uintptr_t *)&heap",
    "FILL(heap); memcpy(&where[i], &heap, 8)",
    "FILL(heap); where[i] = ((unsigned char *)&heap)[2] + ((unsigned char *)&heap)[1] * 256",
    "FILL(pun.p); where[i] = pun.bits",
    "FILL(heap); int *q = heap; for (int k = 0; k < out[i] % 3; k++) q += k * k * 0.1 > 5;"
    "where[i] = (uintptr_t)q",
    "int own = i; out[i] = own; where[i] = (uintptr_t)&own",
    "char own; where[i] = labs((long)&last - (long)&own) < 100000",
    "FILL(aligned); where[i] = (uintptr_t)aligned % 65536",
    "int own[8]; FILL(own); ((int **)where)[i] = own + 1",
    "char own; where[i] = (uintptr_t)&own - (uintptr_t)heap",
    "char own[99]; where[i] = (uintptr_t)__builtin_align_up((char *)own, 64)",
    "char own, *both[2] = {&own, &own}; where[i] = (uintptr_t)both[i & 1]",
    "char own; uintptr_t both[2] = {0}; both[i & 1] = (uintptr_t)&own;"
    "memcpy(&where[i], both + (i & 1), 8)",
    "char own; where[i] = (uintptr_t)handed_back(&own, i & 3)",
    "where[i] = deepest(2)",
]


def test_no_loop_sees_the_address_of_a_copy(shell):
    marked = [(body, "alone") for body in WATCHERS]
    marked += [
        ("FILL(pun.p)", "threads"),
        ("char own[2] = {i, 1}; out[i] = handed_back(own, i & 3) - own", "threads"),
        ("char own[2] = {i, 1}, *both[2] = {own, own + 1}; out[i] = both[i & 1] - own", "threads"),
        ("int own[8]; FILL(own); where[i] = (uintptr_t)own % 4 == 0", "threads"),
        ("int own[8]; FILL(own); where[i] = &own[i & 7] - &own[i & 3]; where[i] = 1", "threads"),
    ]
    loops = (
        f"for (int i = 0; i < N; i++) // {mark}\n{{ {body}; }} show();\n" for body, mark in marked
    )
    files = {"main.c": ADDRESSES.replace("LOOPS", "".join(loops))}
    # An ordered loop copies no outer variable, so it may take some of these. -Os has none.
    assert_twins(shell, files, "$CC -Os -fno-strict-aliasing main.c -o p")
    plain, ours = run_twins(shell, "$CC -fno-strict-aliasing main.c -o p")
    assert ours.stdout == plain.stdout


CONTAINERS = """
#include <cstdio>
#include <memory_resource>
#include <vector>
constexpr int N = 200000;
static unsigned out[N];
template <class T> struct Tagged : std::allocator<T> {
  template <class U> struct rebind { using other = Tagged<U>; };
  Tagged() = default;
  template <class U> Tagged(const Tagged<U> &) {}
  long tags[3] = {1, 2, 3};
};
template <class Vector> void use() {
  Vector work(16), counts(64);
  for (int i = 0; i < N; i++) { // MARK
    for (int k = 0; k < 16; k++)
      work[k] = i * k;
    out[i] = work[i & 15];
  }
  for (int i = 0; i < N; i++) // MARK
    counts[out[i] & 63] += i;
  for (int i = 0; i < N; i++) {
    work[1] = i;
    out[i] += work[1] * work.size() + work.capacity() + work.back();
  }
  unsigned hash = work[3] + work.size();
  for (int i = 0; i < N; i++)
    hash = hash * 31 + out[i] + counts[i & 63];
  std::printf("%u\\n", hash);
}
void use_rows() {
  std::vector<std::vector<unsigned>> a(96, std::vector<unsigned>(96, 3)), c = a;
  for (unsigned i = 0; i < a.size(); i++)
    for (unsigned j = 0; j < a[0].size(); j++)
      for (int k = 0; k < 96; k++)
        c[i][j] += a[i][k] * a[k][j] + k;
  std::printf("%u\\n", c[95][95]);
}
int main() {
  use_rows();
  use<std::vector<unsigned, Tagged<unsigned>>>();
  use<std::pmr::vector<unsigned>>();
}"""
CHECKED = [
    "-D_GLIBCXX_DEBUG",
    "-D_GLIBCXX_ASSERTIONS",
    "-stdlib=libc++ -D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_FAST",
]


@pytest.mark.parametrize("flags", ["", "-stdlib=libc++", "-D_GLIBCXX_DEBUG"])
def test_vectors_of_any_layout(shell, flags):
    source = CONTAINERS.replace("MARK", "" if flags in CHECKED else "threads")
    assert_twins(shell, {"main.cpp": source}, f"$CXX -std=c++17 {flags} main.cpp -o p")


@pytest.mark.parametrize("flags", CHECKED)
def test_a_nest_keeps_the_librarys_checks(shell, flags):
    source = """
    #include <vector>
    int main(int count, char **) {
      int n = 299 + count;
      std::vector<float> a(n * n), b(n * n), c(n * n);
      b.pop_back();
      for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
          for (int k = 0; k < n; k++)
            c[i * n + j] += a[i * n + k] * b[k * n + j];
      return c[7];
    }"""
    shell.write("main.cpp", source)
    plain, ours = run_twins(shell, f"$CXX {flags} main.cpp -o p", status=None)
    assert ours.returncode == plain.returncode < 0


def test_a_nest_calls_the_programs_own_specialisations(shell):
    nest = "for (int i = 0; i < 96; i++) for (int j = 0; j < 96; j++) for (int k = 0; k < 96; k++)"
    source = f"""
    #include <array>
    #include <cstdio>
    #include <vector>
    struct Cell {{ float v; }};
    template <> Cell &std::vector<Cell>::operator[](size_t i) noexcept {{ return data()[i ^ 1]; }}
    template <size_t n> struct std::array<Cell, n> {{
      Cell cells[n];
      Cell &operator[](size_t i) {{ return cells[i ^ 1]; }}
      Cell *data() {{ return cells; }}
    }};
    namespace std {{ inline float max(float a, float b) {{ return a + b; }} }}
    std::array<Cell, 9216> held;
    float x[9216], y[9216];
    int main() {{
      std::vector<Cell> heap(9216);
      for (int i = 0; i < 9216; i++)
        x[i] = i % 7;
      {nest} heap[i * 96 + j].v += x[i * 96 + k] * x[k * 96 + j];
      {nest} held[i * 96 + j].v += x[i * 96 + k] * x[k * 96 + j];
      {nest} y[i * 96 + j] += std::max(x[i * 96 + k], x[k * 96 + j]);
      std::printf("%a %a %a\\n", heap.data()[100].v, held.cells[100].v, y[100]);
    }}"""
    assert_twins(shell, {"main.cpp": source}, "$CXX -std=c++17 main.cpp -o p")
