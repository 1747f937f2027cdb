// The log speaks for clang's own compile only if watching leaves the code as it is.
// RUN: %clang -O3 -march=x86-64-v3 -c %s -o %t.plain.o
// RUN: %clang -O3 -march=x86-64-v3 -c %s -o %t.watched.o \
// RUN:   -fpass-plugin=%passes -Rpass=none -mllvm -pcc-fold-log=%t.json
// RUN: cmp %t.plain.o %t.watched.o
// RUN: FileCheck %s < %t.json
// CHECK: "text":"rounded

double pow(double, double);

static void blend(double *y, const double *x, double a, double power, int n) {
  for (int i = 0; i < n; i++)
    y[i] = x[i] > 0 ? i * a + x[i] : pow(x[i], power);
}

void all(double *restrict y, const double *x, int n) {
  blend(y, x, 0.1, 2, 40);
  for (int i = 0; i < n; i++)
    for (int k = 0; k < 4; k++)
      y[i] += k * 0.7;
}
