; A region gets its fork's constants, and a copy of its own where forks disagree.
; RUN: %opt -passes=pcc-carry-constants -S %s | FileCheck %s

declare void @__pcc_fork_call(ptr, i32, ptr, ...)

; CHECK-LABEL: define void @caller(
; CHECK-NEXT:  @__pcc_fork_call(ptr null, i32 2, ptr [[COPY:@region.[0-9]+]], i64 7, ptr %out)
; CHECK-NEXT:  @__pcc_fork_call(ptr null, i32 2, ptr @region, i64 %n, ptr %out)
define void @caller(i64 %n, ptr %out) {
  call void (ptr, i32, ptr, ...) @__pcc_fork_call(ptr null, i32 2, ptr @region, i64 7, ptr %out)
  call void (ptr, i32, ptr, ...) @__pcc_fork_call(ptr null, i32 2, ptr @region, i64 %n, ptr %out)
  ret void
}

; CHECK: define internal void @region(
; CHECK: store i64 %n, ptr %out
; CHECK: define internal void [[COPY]](
; CHECK: store i64 7, ptr %out
define internal void @region(ptr %thread, ptr %bound, i64 %n, ptr %out) {
  store i64 %n, ptr %out
  ret void
}
