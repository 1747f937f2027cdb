// The log has folds that inlining brings about, and only those that can change a bit.
// RUN: %clang -O2 -mfma -c %s -o %t.o -fpass-plugin=%passes -Rpass=none -mllvm -pcc-fold-log=- \
// RUN:   | FileCheck %s

static double add_product(double a, double b, double x) { return a * b + x; }

// CHECK:      "folds":[{"calls":["log.c:[[@LINE+3]]:35"],"deviates":true,
// CHECK-SAME: "kind":"fmuladd","place":"log.c:5:72","regions":[],"text":"rounded 3F9EB851EB851EB8"}],
// CHECK-SAME: "survivors":[{"calls":["log.c:[[@LINE+3]]:35"],"deviates":false,
double inexact(double x) { return add_product(0.1, 0.3, x); }
double exactly(double x) { return add_product(0.5, 0.3, x); }
double unknown(double x) { return add_product(x, 0.3, x); }
