; Only what the marker reaches is cloned, and only if it leads to the global.
; RUN: %opt -passes=pcc-redirect -S %s | FileCheck %s

@work = internal global [4 x double] zeroinitializer
@symbol = private constant [5 x i8] c"work\00"

; CHECK-LABEL: define void @names()
; CHECK: @work
define void @names() {
  store double 1.0, ptr getelementptr (i8, ptr @work, i64 8)
  ret void
}

define void @leads(i32 %n) {
  call void @names()
  call void @leads(i32 %n)
  call void @unrelated()
  ret void
}

define void @unrelated() {
  ret void
}

; CHECK-LABEL: define ptr @region(
; CHECK-NEXT: call void @leads(i32 1)
; CHECK-NEXT: call void @leads.private(i32 2, ptr %copy)
; CHECK-NEXT: ret ptr %copy
define ptr @region(ptr %copy) {
  call void @leads(i32 1)
  call void @__pcc_redirect(ptr @symbol, i64 32, ptr %copy)
  call void @leads(i32 2)
  ret ptr @work
}

; CHECK-LABEL: define internal void @names.private(ptr %0)
; CHECK-NEXT: getelementptr i8, ptr %0, i64 8
; CHECK-LABEL: define internal void @leads.private(i32 %0, ptr %1)
; CHECK-NEXT: call void @names.private(ptr %1)
; CHECK-NEXT: call void @leads.private(i32 %0, ptr %1)
; CHECK-NEXT: call void @unrelated()

declare void @__pcc_redirect(ptr, i64, ptr)
