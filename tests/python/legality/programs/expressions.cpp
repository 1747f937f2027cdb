// Expression templates in the manner of Eigen's. A comment gives what must become of each loop.
#include <cassert>
#include <cstdio>
#include <vector>

struct Triple {
  double cells[3];
};

static double larger(double a, double b) {
  asm("# the operands' order decides about NaNs");
  asm("maxsd %1, %0" : "+x"(a) : "x"(b));
  asm("" : "+g,x"(a));
  return a;
}

static unsigned ticks() {
  unsigned low, high;
  asm("rdtsc" : "=a"(low), "=d"(high));
  return low;
}

// Like the evaluator of a product, it points to its own result.
struct Rotated {
  const double *data = nullptr;
  Triple result;

  explicit Rotated(const Triple &from) {
    data = result.cells;
    for (int k = 0; k < 3; k++)
      result.cells[k] = larger(from.cells[(k + 1) % 3], 0.25) * 0.7;
  }
};

struct Sum {
  Rotated left;
  const Triple *right;

  Sum(const Triple &a, const Triple &b) : left(a), right(&b) {}
  void storeIn(Triple &to) const {
    for (int k = 0; k < 3; k++) {
      assert(left.data);
      to.cells[k] = left.data[k] + right->cells[k];
    }
  }
};

static void aim(const Triple **cell, const Triple *at) { *cell = at; }

int main() {
  constexpr int n = 400;
  std::vector<Triple> a(n + 1, {{0.1, 0.2, 0.3}});
  for (int i = 0; i < n; i++) // threads
    Sum(a[i], {{1.0 * i, 2, 3}}).storeIn(a[i]);
  for (int i = 0; i < n; i++) // carried-dependence
    Sum(a[i + 1], a[i]).storeIn(a[i + 1]);
  for (int i = 1; i < n; i++) { // possible-alias
    Sum sum(a[i], a[i]);
    if (i % 3)
      sum.right = &a[i - 1];
    sum.storeIn(a[i]);
  }
  for (int i = 1; i < n; i++) { // possible-alias
    Sum sum(a[i], a[i]);
    const Triple *spare, **cells[] = {&spare, &sum.right};
    aim(cells[i % 2], &a[i - 1]);
    sum.storeIn(a[i]);
  }
  for (int i = 0; i < n; i++) // inline-asm
    a[i].cells[0] += ticks() * 0;
  for (const Triple &each : a)
    std::printf("%a %a %a\n", each.cells[0], each.cells[1], each.cells[2]);
}
