// Each loop has a budget of operations of its own, and a condition's alternatives cost little.
// RUN: %emit_ir %s | %opt -passes='print<loop-legality>' -disable-output | FileCheck %s

static int clamp(int x, int n) {
  if (x < 0)
    x = 0;
  if (x >= n)
    x = n - 1;
  return x;
}

// CHECK: frames:{{[0-9]+}}: unknown [analysis-limit]
// CHECK: frames:{{[0-9]+}}: proved
// CHECK: frames:{{[0-9]+}}: proved
void frames(float *a, int w, int h, int x1, int y1, int x2, int n) {
  for (int i = 0; i < n; i++)
    for (int x = clamp(x1 + i, w); x <= clamp(x2 - i, w); x++)
      a[x + clamp(y1 + i, h) * w] = 1;
  for (int i = 0; i < n; i++)
    a[i] = 0;
}

// Multiplied out, the guard for these divisions and bounds has over 512 cases.
// CHECK: pixelate:{{[0-9]+}}: guarded
void pixelate(float *a, int w, int h, int c, int x0, int y0, int dx, int dy) {
  for (int k = 0; k < c; k++)
    for (int y = y0; y < y0 + dy && y < h; y++)
      for (int x = x0; x < x0 + dx && x < w; x++)
        a[x + w * (y + h * k)] = a[x / 32 * 32 + w * (y / 32 * 32 + h * k)];
}

// A block of scratch space that is written cell by cell, as in a block-tridiagonal solver.
#define FIVE(F, r) F(r, 0) F(r, 1) F(r, 2) F(r, 3) F(r, 4)
#define ALL(F) FIVE(F, 0) FIVE(F, 1) FIVE(F, 2) FIVE(F, 3) FIVE(F, 4)
#define SET(r, c) block[i][0][r][c] = r, block[i][1][r][c] = c, block[i][2][r][c] = k;
#define ADD(r, c) sum += block[i - 1][0][r][c] + block[i][1][r][c] * block[i + 1][2][r][c];
double block[64][3][5][5];

// CHECK: blocks:{{[0-9]+}}: proved
// CHECK-NEXT: induction k
// CHECK-NEXT: scratch block
void blocks(double *restrict out, int n, int m) {
  for (int k = 0; k < n; k++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int i = 0; i < m; i++) {
        ALL(SET)
      }
      for (int i = 1; i < m - 1; i++) {
        ALL(ADD)
      }
      out[k * n + j] = sum;
    }
}
