// Nothing is instrumented without a folder, or a second time.
// RUN: %emit_ir %s > %t.bc
// RUN: %opt -passes=pcc-profile -S %t.bc | FileCheck %s --check-prefix=PLAIN
// RUN: %opt -passes=pcc-profile,pcc-profile -pcc-profile-dir=%t -S %t.bc | FileCheck %s

// PLAIN-NOT: pccprof
// CHECK: call void @__pccprof_write4(
// CHECK-NOT: call void @__pccprof_write4(
void set(int *p) { *p = 1; }
