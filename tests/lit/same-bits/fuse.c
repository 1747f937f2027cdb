// A device's kernel rounds once even where it learns both factors, as its host does at run time.
// RUN: %clang -O2 -S -emit-llvm -o - %s -fpass-plugin=%passes -mllvm -pcc-fuse-products \
// RUN:   | FileCheck %s

// CHECK-LABEL: @known_factors(
// CHECK: @llvm.fma.f64(double 1.000000e-01, double 3.000000e+00, double %
double known_factors(double x) {
  double a = 0.1;
  return a * 3.0 + x;
}

// CHECK-LABEL: @two_statements(
// CHECK: fmul
// CHECK: fadd
double two_statements(double a, double b, double x) {
  double product = a * b;
  return product + x;
}
