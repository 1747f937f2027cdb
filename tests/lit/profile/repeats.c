// A second read of one place is recorded only if a store may have come between.
// RUN: %emit_ir %s | %opt -passes=pcc-profile -pcc-profile-dir=%t -S | FileCheck %s --implicit-check-not='call void @__pccprof_read'

double a[9], b[9];

// CHECK-LABEL: define {{.*}} @apart(
// CHECK: call void @__pccprof_read8(
void apart(int i) {
  b[i] = a[i + 1];
  b[0] = a[i + 1];
}

// CHECK-LABEL: define {{.*}} @perhaps_aliased(
// CHECK-COUNT-2: call void @__pccprof_read8(
void perhaps_aliased(double *p, int i) {
  p[i] = a[i + 1];
  p[0] = a[i + 1];
}

// CHECK-LABEL: define {{.*}} @other_subscript(
// CHECK-COUNT-2: call void @__pccprof_read8(
void other_subscript(int i) {
  b[0] = a[i];
  ++i;
  b[1] = a[i];
}
