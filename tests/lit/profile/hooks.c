// Memory goes through the run-time library; a counter in a register does not.
// RUN: %emit_ir %s | %opt -passes=pcc-profile -pcc-profile-dir=%t -S | FileCheck %s --implicit-check-not='call void @__pccprof_{{read|write|declare}}'

// CHECK: @llvm.global_ctors = {{.*}} @pccprof.register
// CHECK-LABEL: define {{.*}} @widen(
// CHECK: call { ptr, ptr } @__pccprof_enter(
// CHECK: call void @__pccprof_iterate(
// CHECK: call void @__pccprof_read2(
// CHECK: call void @__pccprof_write8(
// CHECK: call void @__pccprof_leave(
void widen(double *to, const short *from, int n) {
  for (int i = 0; i < n; ++i)
    to[i] = from[i];
}
