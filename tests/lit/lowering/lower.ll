; Our fork goes to the pool with its captures packed, and the user's stays OpenMP's.
; RUN: %opt -passes=pcc-claim-forks,pcc-lower-forks -S %s | FileCheck %s

declare void @__kmpc_fork_call(ptr, i32, ptr, ...)
declare i64 @__pcc_launch(ptr, i64, i64)
declare ptr @__pcc_enter()
declare ptr @__pcc_next_block(ptr)

; CHECK-LABEL: define void @caller(
; CHECK: [[PACKED:%[0-9]+]] = alloca { i64, ptr }
; CHECK: @__pcc_launch(ptr %run, i64 0, i64 800)
; CHECK: store i64 7
; CHECK: store ptr %out
; CHECK: call void @__pcc_fork(ptr %run, ptr @ours.start, ptr [[PACKED]])
; CHECK: @__kmpc_fork_call(ptr null, i32 0, ptr @users)
define void @caller(ptr %run, ptr %out) {
  call i64 @__pcc_launch(ptr %run, i64 0, i64 0)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 2, ptr @ours, i64 7, ptr %out)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @users)
  ret void
}

; CHECK-LABEL: define internal void @ours(
; CHECK: @__pcc_next_block(ptr %thread)
define internal void @ours(ptr %thread, ptr %bound, i64 %n, ptr %out) {
  %local = alloca [100 x double]
  %member = call ptr @__pcc_enter()
  call ptr @__pcc_next_block(ptr %member)
  ret void
}

define internal void @users(ptr %thread, ptr %bound) {
  ret void
}
