// Trip counts, and counters that may wrap.
// RUN: %emit_ir %s | %opt -passes='print<loop-legality>' -disable-output | FileCheck %s

#include <stddef.h>

// CHECK-LABEL: downward:{{[0-9]+}}: proved
// CHECK: induction i by -1
void downward(double *a, size_t n) {
  for (size_t i = n; i-- > 0;)
    a[i] = 0;
}

// CHECK-LABEL: up_to_the_last:{{[0-9]+}}: guarded
// CHECK: setup (require {{.*}}4294967294
void up_to_the_last(double *a, unsigned n) {
  for (unsigned i = 0; i <= n; i++)
    a[i] = 0;
}

// CHECK-LABEL: bumped:{{[0-9]+}}: guarded
// CHECK: induction p by 4
// CHECK: setup (require (eq 0 (rem
void bumped(float *begin, float *end) {
  for (float *p = begin; p != end; p++)
    *p = 0;
}

// CHECK-LABEL: running_index:{{[0-9]+}}: proved
// CHECK: induction next by (max
void running_index(double *a, int n, int m) {
  int next = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[next++] = i;
}

// CHECK-LABEL: wrapping_subscript:{{[0-9]+}}: dependent [carried-dependence] a
void wrapping_subscript(double *a, int n) {
  for (int i = 0; i < n; i++)
    a[(unsigned char)i] = a[(unsigned char)i] * 2 + i;
}

// CHECK-LABEL: never_ends:{{[0-9]+}}: unknown [not-counted]
void never_ends(double *a) {
  for (unsigned char i = 0; i < 300; i++)
    a[i] = 0;
}

// CHECK-LABEL: fractional_bound:{{[0-9]+}}: unknown [{{not-counted|early-exit}}]
void fractional_bound(double *a, double limit) {
  for (int i = 0; i < limit; i++)
    a[i] = 0;
}

// CHECK-LABEL: bound_that_shrinks:{{[0-9]+}}: unknown
void bound_that_shrinks(int *a) {
  for (int i = 0; i < a[0]; i++)
    a[i] = 5;
}

// For i below 100 the inner counter starts past it, and runs on to the other bound.
// CHECK-LABEL: may_miss_its_bound:{{[0-9]+}}: {{dependent|unknown}}
void may_miss_its_bound(double *a, int n) {
  for (int i = 0; i < 100; i++)
    for (int j = 100; j != i && j < 200; j++)
      a[j] = a[j] * 2 + i;
}

// A negative offset wraps to a subscript below n, which other iterations write.
// CHECK-LABEL: wrapping_data:{{[0-9]+}}: {{unknown|guarded}}
void wrapping_data(double *restrict a, const size_t *restrict offset) {
  for (size_t i = 0; i < 1000; i++) {
    size_t k = 1000 + offset[i];
    if (k < 1000)
      a[i] = a[k] + 1;
  }
}
