; A clone runs within a region, so it drops its own threaded loops, unless their blocks are fixed.
; RUN: %opt -passes=pcc-redirect -S %s | FileCheck %s --implicit-check-not=threaded.private

@work = internal global double 0.0
@symbol = private constant [5 x i8] c"work\00"

define void @threaded() {
  store double 1.0, ptr @work
  ret void
}

; CHECK-LABEL: define internal void @callee.private(
; CHECK-NOT: @__pcc_open(ptr null, i64 9,
; CHECK: store double 2.0{{.*}}, ptr %1
; CHECK: @__pcc_open(ptr null, i64 7, i64 7, i32 4)
define void @callee(i1 %doubtful) {
  %flags = select i1 %doubtful, i32 8, i32 0
  %run = call ptr @__pcc_open(ptr null, i64 9, i64 9, i32 %flags)
  %opened = icmp ne ptr %run, null
  br i1 %opened, label %fork, label %serial
fork:
  call void @threaded()
  ret void
serial:
  store double 2.0, ptr @work
  %fixed = call ptr @__pcc_open(ptr null, i64 7, i64 7, i32 4)
  ret void
}

define void @region(ptr %copy) {
  call void @__pcc_redirect(ptr @symbol, i64 8, ptr %copy)
  call void @callee(i1 true)
  ret void
}

declare void @__pcc_redirect(ptr, i64, ptr)
declare ptr @__pcc_open(ptr, i64, i64, i32)
