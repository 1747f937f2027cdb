// Floating-point sums are reordered only when the user allows it.
// RUN: %emit_ir %s > %t.bc
// RUN: %opt -passes='print<loop-legality>' -disable-output %t.bc | FileCheck %s --check-prefix=EXACT
// RUN: %opt -passes='print<loop-legality;fp-reductions>' -disable-output %t.bc | FileCheck %s

// EXACT: dot:{{[0-9]+}}: dependent [ordered-reduction] sum
// CHECK: dot:{{[0-9]+}}: proved
// CHECK: reduction sum by add
double dot(const double *a, const double *b, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i] * b[i];
  return sum;
}

// EXACT: horner:{{[0-9]+}}: dependent [carried-scalar] sum
// CHECK: horner:{{[0-9]+}}: dependent [carried-scalar] sum
double horner(const double *a, double x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum = sum * x + a[i];
  return sum;
}
