// A stride that is known only at run time gives a guard on the length of a row.
// RUN: %emit_ir %s | %opt -passes='print<loop-legality>' -disable-output | FileCheck %s

// CHECK-LABEL: square:{{[0-9]+}}: proved
void square(double *a, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      a[i * n + j] = a[i * n + n - 1 - j];
}

// CHECK-LABEL: padded:{{[0-9]+}}: guarded
// CHECK-DAG: (let [[STRIDE:t[0-9]+]] (load &stride 4 true))
// CHECK-DAG: (let [[M:t[0-9]+]] (load &m 4 true))
// CHECK: guard (require {{.*}}(mul -1 [[M]])
void padded(double *a, int n, int m, int stride) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i * stride + j] += 1;
}

// CHECK-LABEL: one_too_many:{{[0-9]+}}: unknown [unknown-subscript] a
void one_too_many(double *a, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= n; j++)
      a[i * n + j] = i;
}

// CHECK-LABEL: row_above:{{[0-9]+}}: dependent [carried-dependence] a
// CHECK: row_above:{{[0-9]+}}: {{proved|guarded}}
void row_above(int n, double a[n][n]) {
  for (int i = 1; i < n; i++)
    for (int j = 0; j < n; j++)
      a[i][j] = a[i - 1][j];
}

// CHECK-LABEL: mirrored:{{[0-9]+}}: guarded
void mirrored(double a[][100], int n) {
  for (int i = 0; i < n; i++)
    for (int j = i; j < n; j++)
      a[j][i] = a[i][j];
}

// The guard "k is no row" could never hold here.
// CHECK-LABEL: shortest_paths:{{[0-9]+}}: dependent
// CHECK-NEXT: shortest_paths:{{[0-9]+}}: dependent [carried-dependence] d
void shortest_paths(int n, int d[n][n]) {
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        d[i][j] = d[i][k] + d[k][j];
}

// The guard must admit every m that fits a row.
// CHECK-LABEL: both_edges:{{[0-9]+}}: guarded
// CHECK: guard (require (le 0 (add (mul -8 {{t[0-9]+}}) 800)))
void both_edges(double a[][100], int n, int m) {
  for (int i = 1; i < n; i++)
    a[i][m - 1] = a[i][0];
}
