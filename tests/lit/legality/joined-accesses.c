// Neighbouring accesses to scratch space are joined, but never across a gap or a later write.
// RUN: %emit_ir %s | %opt -passes='print<loop-legality>' -disable-output | FileCheck %s

double t[100][4];

#define LOOP(name, fill, use)                                                                      \
  void name(double *restrict a, int n) {                                                           \
    for (int i = 0; i < n; i++) {                                                                  \
      for (int j = 0; j < 100; j++)                                                                \
        fill;                                                                                      \
      for (int j = 0; j < 100; j++)                                                                \
        use;                                                                                       \
    }                                                                                              \
  }

// CHECK: whole:{{[0-9]+}}: proved
LOOP(whole, t[j][0] = t[j][1] = t[j][2] = i, a[i] += t[j][0] + t[j][1] + t[j][2])
// CHECK: gap:{{[0-9]+}}: dependent [carried-dependence] t
LOOP(gap, t[j][0] = t[j][2] = i, (a[i] += t[j][0] + t[j][1] + t[j][2], t[j][1] = i))
// CHECK: last_unfilled:{{[0-9]+}}: dependent [carried-dependence] t
LOOP(last_unfilled, t[j][0] = t[j][1] = i, (a[i] += t[j][0] + t[j][1] + t[j][2], t[j][2] = i))
// CHECK: filled_in_between:{{[0-9]+}}: proved
LOOP(filled_in_between, t[j][0] = i, (a[i] += t[j][0], t[j][1] = i, a[i] += t[j][1]))
// The last iteration does not write what the earlier ones leave behind.
// CHECK: shrinking:{{[0-9]+}}: dependent [carried-dependence] t
LOOP(shrinking, if (j >= i) t[j][0] = i, if (j >= i) a[i] += t[j][0])
