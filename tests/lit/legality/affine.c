// Affine subscripts are tested exactly.
// RUN: %emit_ir %s | %opt -passes='print<loop-legality>' -disable-output | FileCheck %s

// CHECK-LABEL: odd_from_even:{{[0-9]+}}: proved
void odd_from_even(double *a, int n) {
  for (int i = 0; i < n; i++)
    a[2 * i + 1] = a[2 * i];
}

// CHECK-LABEL: upper_from_lower:{{[0-9]+}}: proved
void upper_from_lower(double *a, int n) {
  for (int i = 0; i < n; i++)
    a[n + i] = a[i];
}

// CHECK-LABEL: written_once:{{[0-9]+}}: proved
void written_once(double *a, int n) {
  for (int i = 0; i < n; i++)
    if (i == 3)
      a[0] = 1;
}

// CHECK-LABEL: after_the_pivot:{{[0-9]+}}: proved
void after_the_pivot(double *a, int k, int n) {
  for (int i = k + 1; i < n; i++)
    a[i] /= a[k];
}

// CHECK-LABEL: from_the_pivot:{{[0-9]+}}: dependent [carried-dependence] a
void from_the_pivot(double *a, int k, int n) {
  for (int i = k; i < n; i++)
    a[i] /= a[k];
}

// Vectorizable, yet a race.
// CHECK-LABEL: far_forward:{{[0-9]+}}: dependent [carried-dependence] a
void far_forward(long *restrict a, long *restrict b, long n) {
  for (long i = 0; i < n; i++) {
    a[i + 64] = i;
    b[i] = a[i];
  }
}

// The elements differ, but their bytes overlap.
// CHECK-LABEL: wider_than_the_step:{{[0-9]+}}: dependent [carried-dependence] bytes
void wider_than_the_step(char *bytes, int n) {
  for (int i = 0; i < n; i++)
    __builtin_memset(bytes + 4 * i, i, 5);
}

// An optimiser would drop this store, but the user's code at -O0 makes it.
// CHECK-LABEL: stores_what_it_loaded:{{[0-9]+}}: dependent [carried-dependence] a
void stores_what_it_loaded(int *a, int n) {
  for (int i = 0; i < n; i++) {
    a[0] = a[0];
    a[i] = 1;
  }
}
