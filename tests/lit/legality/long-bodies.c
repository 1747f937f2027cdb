// Several tables of scratch rows, each updated by many statements, stay within the budget.
// RUN: %emit_ir %s | %opt -passes='print<loop-legality>' -disable-output | FileCheck %s

int planes, lines, inner, size;
double field[40][40][40][5], left[40][40][5], middle[40][40][5], right[40][40][5];

#define LINES for (int j = 0; j < lines; j++)
#define FILL(t, last)                                                                              \
  LINES for (int e = 0; e < last; e++) t[j][0][e] = t[j][inner + 1][e] = 1;                        \
  LINES for (int i = 1; i <= inner; i++) t[j][i][0] = t[j][i][1] = t[j][i][2] = t[j][i][3] =       \
      t[j][i][4] = field[k][j][i][0];
#define STEP(t, i, e)                                                                              \
  t[j][i][3] /= t[j][i][2], t[j][i][4] /= t[j][i][2];                                              \
  t[j][i + 1][2] -= t[j][i + 1][1] * t[j][i][3], t[j][i + 1][3] -= t[j][i + 1][1] * t[j][i][4];    \
  field[k][j][i + 1][e] -= t[j][i + 1][0] * field[k][j][i][e];
#define SOLVE(t, e)                                                                                \
  LINES { STEP(t, 1, e) }                                                                          \
  LINES for (int i = 3; i < size - 3; i++) { STEP(t, i, e) }                                       \
  LINES { STEP(t, size - 3, e) }                                                                   \
  LINES for (int i = 0; i < size - 2; i++) { STEP(t, i, e) STEP(t, i + 1, e) }                     \
  LINES for (int i = size - 2; i >= 0; i--) { STEP(t, i, e) }

// CHECK: solve:[[@LINE+5]]: guarded
// CHECK-DAG: scratch left from
// CHECK-DAG: scratch middle from
// CHECK-DAG: scratch right from
void solve(void) {
  for (int k = 0; k < planes; k++) {
    FILL(left, 5) FILL(middle, 5) FILL(right, 5)
    SOLVE(left, 0) SOLVE(middle, 1) SOLVE(right, 2)
  }
}

// An update does not fill the corner that `FILL` leaves out.
// CHECK: corner_left_out:[[@LINE+2]]: dependent [carried-dependence] left
void corner_left_out(void) {
  for (int k = 0; k < planes; k++) {
    FILL(left, 4) SOLVE(left, 0)
  }
}
