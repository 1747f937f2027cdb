// Different pointers are kept apart by where they come from, by a guard or by an inspector.
// RUN: %emit_ir %s | %opt -passes='print<loop-legality>' -disable-output | FileCheck %s

#include <math.h>
#include <stdlib.h>

// CHECK-LABEL: plain:{{[0-9]+}}: guarded
// CHECK: guard (require (or {{.*}} (eq 0
void plain(double *out, const double *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i];
}

// Here one array for both would be a dependence.
// CHECK-LABEL: shifted:{{[0-9]+}}: guarded
// CHECK-NOT: (eq 0
void shifted(double *out, const double *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i + 1];
}

// CHECK-LABEL: restricted:{{[0-9]+}}: proved
void restricted(double *restrict out, const double *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i + 1];
}

// CHECK-LABEL: allocated:{{[0-9]+}}: proved
// CHECK: allocated:{{[0-9]+}}: guarded
double *allocated(int n, int same) {
  double *a = calloc(n + 1, 8), *b = calloc(n + 1, 8), *c = same ? a : b;
  for (int i = 0; i < n; i++)
    a[i] = b[i + 1];
  for (int i = 0; i < n; i++)
    a[i] = c[i + 1];
  return a;
}

// CHECK-LABEL: gather:{{[0-9]+}}: guarded
// CHECK: guard (scan
void gather(double *out, const double *in, const int *index, int n) {
  for (int i = 0; i < n; i++)
    out[i] = exp(in[index[i]]);
}

// CHECK-LABEL: scatter:{{[0-9]+}}: guarded
// CHECK: guard (disjoint
void scatter(double *out, const int *index, int n) {
  for (int i = 0; i < n; i++)
    out[index[i]] = exp(i) * sin(i) * cos(i) * log(i) * tan(i);
}

// CHECK-LABEL: cheap_scatter:{{[0-9]+}}: unknown [costly-guard] out
void cheap_scatter(double *out, const int *index, int n) {
  for (int i = 0; i < n; i++)
    out[index[i]] = i;
}

// CHECK-LABEL: rows:{{[0-9]+}}: guarded
// CHECK: guard (disjoint
// CHECK-LABEL: previous_row:{{[0-9]+}}: dependent [carried-dependence] a
void rows(double **a, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      a[i][j] *= 2;
}
void previous_row(double **a, int n) {
  for (int i = 1; i < n; i++)
    for (int j = 0; j < n; j++)
      a[i][j] = a[i - 1][j];
}

struct target {
  double *data;
};

// `to` may be null when no element is positive, so a guard may not follow it.
// CHECK-LABEL: followed_sometimes:{{[0-9]+}}: unknown [unnamed-value] to
void followed_sometimes(struct target *to, const double *in, int n) {
  for (int i = 0; i < n; i++)
    if (in[i] > 0)
      to->data[i] = in[i];
}

static double table[100];

// CHECK-LABEL: named_and_passed:{{[0-9]+}}: guarded
void named_and_passed(double *p) {
  for (int i = 0; i < 99; i++)
    p[i + 1] = table[i];
}
void passes_the_table(void) { named_and_passed(table); }
