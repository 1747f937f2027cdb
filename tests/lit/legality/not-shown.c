// `dependent` is kept for dependences that ordinary inputs bring about.
// RUN: %emit_ir %s | %opt -passes='print<loop-legality>' -disable-output | FileCheck %s

#define EACH for (int i = 0; i < n; i++)

// CHECK: bins:[[@LINE+3]]: guarded
// CHECK: guard (disjoint
void bins(double (*restrict v)[3], double (*restrict f)[3], int *restrict count, int n) {
  EACH
    for (int slot = 64 * i, k = 0; k < count[i]; k++, slot++)
      for (int d = 0; d < 3; d++)
        v[slot][d] += 0.5 * f[slot][d];
}

// CHECK: bins_of_any_capacity:[[@LINE+3]]: guarded
// CHECK: guard (disjoint
void bins_of_any_capacity(double *restrict v, int *restrict count, int capacity, int n) {
  EACH
    for (int k = 0; k < count[i]; k++)
      v[capacity * i + k] /= 3;
}

// Two trips of the inner loop are enough.
// CHECK: windows:[[@LINE+2]]: dependent [carried-dependence] v
void windows(double *restrict v, int *restrict count, int n) {
  EACH
    for (int k = 0; k < count[i]; k++)
      v[i + k] /= 3;
}

// CHECK: next_bin:[[@LINE+2]]: dependent [carried-dependence] v
void next_bin(double *restrict v, int *restrict count, int n) {
  EACH
    for (int k = 0; k < count[i]; k++)
      v[64 * i + k] = v[64 * i + 64 + k];
}

// CHECK: strings:[[@LINE+2]]: unknown [unknown-subscript] text
void strings(char (*text)[32], int n) {
  EACH
    for (int k = 0; text[i][k]; k++)
      text[i][k] |= 32;
}

// CHECK: owners:[[@LINE+2]]: unknown [unknown-subscript] v
void owners(double *restrict v, int *restrict owner, int n) {
  EACH
    for (int j = 0; j < n; j++)
      if (owner[j] == i)
        v[j] += i;
}

// CHECK: colours:[[@LINE+2]]: unknown [unknown-subscript] v
void colours(double *v, int period, int n) {
  EACH
    if (i % period == 0)
      v[i + 1] = v[i] + v[i + 2];
}

// CHECK: unrelated_strides:[[@LINE+2]]: unknown [costly-guard] v
void unrelated_strides(double *v, int plane, int row, int n) {
  EACH
    for (int j = 0; j < 8; j++)
      v[i * plane + j * row] += 0.5;
}

// CHECK: under_a_test_of_data:[[@LINE+2]]: dependent [carried-dependence] v
void under_a_test_of_data(double *restrict v, int *restrict wanted, int n) {
  EACH
    if (wanted[i])
      v[i + 1] = v[i];
}

// CHECK: nearest:[[@LINE+3]]: unknown [maybe-unwritten] where
void nearest(int *restrict out, double *restrict distance, int n) {
  int where;
  EACH {
    double least = 1e300;
    for (int j = 0; j < 8; j++)
      if (distance[8 * i + j] < least)
        least = distance[8 * i + j], where = j;
    out[i] = where;
  }
}

// CHECK: cases:[[@LINE+3]]: unknown [maybe-unwritten] weight
void cases(double *restrict out, int *restrict kind, int n) {
  double weight;
  EACH {
    if (kind[i] == 0)
      weight = 0.5;
    else if (kind[i] == 1)
      weight = 2;
    out[i] *= weight;
  }
}

// The loop keeps the last value, since the serial loop reads it if the guard ever fails.
// CHECK: set_unless_empty:[[@LINE+6]]: guarded
// CHECK: private t keep-last
// CHECK: guard (let [[M:t[0-9]+]] (load &m 4 true))
// CHECK-NEXT: guard (require (le 0 (add (max 0 [[M]]) -1)))
void set_unless_empty(double *restrict out, int m, int n) {
  double t = 0;
  EACH {
    for (int j = 0; j < m; j++)
      t = i + j;
    out[i] = t;
  }
}
