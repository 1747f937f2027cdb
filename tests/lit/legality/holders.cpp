// Objects that only look as if a thread could have its own.
// RUN: %emit_ir %s | %opt -passes='print<loop-legality>' -disable-output | FileCheck %s

#include <vector>

struct Bins {
  int *counts;
};
struct WeightedBins : Bins {
  int weight;
};

extern "C" {

// CHECK-LABEL: updates_its_end:{{[0-9]+}}: {{dependent|unknown}}
void updates_its_end(std::vector<int> &values, const int *a, int n) {
  for (int i = 0; i < n; i++)
    values.back() += values[a[i] & 7];
}

// A pointer beside the buffer's is no vector's end, so it stays where it is.
// CHECK-LABEL: pointers_side_by_side:{{[0-9]+}}: guarded
// CHECK: array-reduction table
struct Table {
  int *counts;
  const int *weights;
};
void pointers_side_by_side(Table table, const int *a, int n) {
  for (int i = 0; i < n; i++)
    table.counts[a[i] & 7] += table.weights[i];
}

// A copy of the base would not have `weight`.
// CHECK-LABEL: reads_past_the_base:{{[0-9]+}}: {{dependent|unknown}}
void reads_past_the_base(Bins &bins, const int *a, int n) {
  for (int i = 0; i < n; i++)
    bins.counts[a[i] & 7] += static_cast<WeightedBins &>(bins).weight;
}

// This is no lambda, so the bound is a member and not the parameter of that name.
// CHECK-LABEL: {{_ZZ.*unnamed_functor.*}}: guarded
// CHECK: (load &this
void unnamed_functor(int *a) {
  struct {
    int n;
    void operator()(int *out, int n) {
      for (int i = 0; i < this->n; i++)
        out[i] = n;
    }
  } fill{5};
  fill(a, 9);
}
}
