; Must not fire: plain clang gives the user's own region no constants, so neither may we.
; RUN: %opt -passes=pcc-claim-forks,pcc-carry-constants -S %s | FileCheck %s

declare void @__kmpc_fork_call(ptr, i32, ptr, ...)

define void @caller(ptr %out) {
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 2, ptr @region, i64 7, ptr %out)
  ret void
}

; CHECK: store i64 %n, ptr %out
define internal void @region(ptr %thread, ptr %bound, i64 %n, ptr %out) {
  store i64 %n, ptr %out
  ret void
}
