// A loop gets no guard that no input could pass.
// RUN: %emit_ir %s | %opt -passes='print<loop-legality>' -disable-output | FileCheck %s

// CHECK-LABEL: contradictory:{{[0-9]+}}: unknown [impossible-guard]
void contradictory(double *a, double *b, int m, int n) {
  for (int i = 0; i < 1000; i++) {
    for (int j = 0; j < m; j++)
      a[i * n + j] = j;
    for (int j = 0; j <= n; j++)
      b[i * m + j] = j;
  }
}

// The two sides of a condition may ask for the opposite of each other.
// CHECK-LABEL: either:{{[0-9]+}}: guarded
void either(double *a, double *b, int m, int n, int mode) {
  for (int i = 0; i < 1000; i++)
    if (mode)
      for (int j = 0; j < m; j++)
        a[i * n + j] = j;
    else
      for (int j = 0; j <= n; j++)
        b[i * m + j] = j;
}

// Every other sweep writes the same cells, so an inspector would always refuse.
// CHECK-LABEL: sweeps:{{[0-9]+}}: dependent [carried-dependence] grid
void sweeps(double *grid, int steps, int n, int pencil, int plane) {
  for (int t = 0; t < steps; t++)
    if (t & 1)
      for (int k = t; k < n; k++)
        for (int j = 0; j < n; j++)
          for (int i = 0; i < n; i++)
            grid[k * plane + j * pencil + i] = i * t;
}

// Scanning the indices of many short rows would take as long as the product.
// CHECK-LABEL: ragged:{{[0-9]+}}: unknown [costly-guard]
void ragged(double *y, double *x, double **values, int **columns, int *lengths, int n) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < lengths[i]; j++)
      sum += values[i][j] * x[columns[i][j]];
    y[i] = sum;
  }
}
