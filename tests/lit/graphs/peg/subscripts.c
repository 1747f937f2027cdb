// A loop carries a dependence only where two of its iterations may meet in a cell.
// RUN: %emit_ir %s | %opt -passes='print<peg>' -disable-output | FileCheck %s \
// RUN:   --implicit-check-not=plain

double m[64][64];

// CHECK-DAG: raw 'behind' carried by n{{[0-9]+}} plain distance 2
// CHECK-DAG: war 'ahead' carried by n{{[0-9]+}} plain distance 1
// CHECK-DAG: waw 'scattered' carried by n{{[0-9]+}} plain indirect
// CHECK-DAG: waw 'halved' carried by n{{[0-9]+}} plain nonlinear
// CHECK-DAG: waw 'padded' carried by n{{[0-9]+}} plain rows
void meeting(int n, int width, int *index, double *behind, double *ahead, double *scattered,
             double *halved, double *padded) {
  for (int i = 2; i < n; i++) {
    behind[i] = behind[i - 2];
    ahead[i] = ahead[i + 1];
    scattered[index[i]] = 1;
    halved[i / 2] = 1;
    for (int j = 0; j < n; j++)
      padded[i * width + j] = 1;
  }
}

void apart(int n, double *odd, double *upper, double *flat, double *walked) {
  for (int i = 0; i < n; i++) {
    odd[2 * i + 1] = odd[2 * i];
    upper[i + n] = upper[i];
    *walked++ = 0;
    for (int j = 0; j < n; j++)
      flat[i * n + j] *= 2;
    for (int j = 0; j < i; j++)
      m[j][i] = m[i][j];
  }
}
