; Recursion, a size from data and an unseen callee each leave the use of the stack unbounded.
; RUN: %opt -passes=pcc-claim-forks -S %s | FileCheck %s
target triple = "x86_64-pc-linux-gnu"

declare void @__pcc_run_phase(ptr, ptr, i64)
declare double @sin(double)
declare void @elsewhere()

; CHECK: ptr @bounded, i64 24)
; CHECK: ptr @recursive, i64 4611686018427387904)
; CHECK: ptr @sized, i64 4611686018427387904)
; CHECK: ptr @unseen, i64 4611686018427387904)
define void @caller() {
  call void @__pcc_run_phase(ptr null, ptr @bounded, i64 0)
  call void @__pcc_run_phase(ptr null, ptr @recursive, i64 0)
  call void @__pcc_run_phase(ptr null, ptr @sized, i64 0)
  call void @__pcc_run_phase(ptr null, ptr @unseen, i64 0)
  ret void
}

define void @leaf() {
  %pair = alloca [2 x double]
  call double @sin(double 1.0)
  ret void
}

define void @bounded() {
  %one = alloca double
  call void @leaf()
  call void @leaf()
  ret void
}

define void @recursive() {
  call void @recursive()
  ret void
}

define void @sized(i64 %n) {
  %cells = alloca double, i64 %n
  ret void
}

define void @unseen() {
  call void @elsewhere()
  ret void
}
