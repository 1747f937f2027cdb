// A product is rounded where the logged compile rounded it, and stays fused everywhere else.
// RUN: %clang -O2 -mfma -c %s -o %t.o -DHIDE= -fpass-plugin=%passes -Rpass=none \
// RUN:   -mllvm -pcc-fold-log=%t.json
// RUN: %clang -O2 -mfma -S %s -o - -DHIDE=volatile -fpass-plugin=%passes -Rpass=none \
// RUN:   -mllvm -pcc-fold-log=%t.second.json -mllvm -pcc-follow-log=%t.json | FileCheck %s

// CHECK-LABEL: add_product:
// CHECK:       vfmadd
double add_product(double a, double b, double x) { return a * b + x; }

// CHECK-LABEL: constants:
// CHECK-NOT:   vfmadd
// CHECK:       vmulsd
// CHECK:       vaddsd
double constants(double x) {
  HIDE double a = 0.1;
  return add_product(a, 0.3, x);
}
