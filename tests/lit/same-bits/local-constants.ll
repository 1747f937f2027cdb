; A part of a shared local is a constant only if nothing else can write it.
; RUN: %opt -passes=pcc-carry-constants -S %s | FileCheck %s

declare void @__pcc_fork_call(ptr, i32, ptr, ...)
declare void @take(double, double)
declare void @unseen(ptr)

define void @two_fields() {
  %pair = alloca [2 x double]
  %second = getelementptr i8, ptr %pair, i64 8
  store double 1.0, ptr %pair
  store double 2.0, ptr %second
  call void (ptr, i32, ptr, ...) @__pcc_fork_call(ptr null, i32 1, ptr @writes_second, ptr %pair)
  ret void
}

; CHECK-LABEL: define internal void @writes_second(
; CHECK:       call void @take(double 1.000000e+00, double %b)
define internal void @writes_second(ptr %thread, ptr %bound, ptr %pair) {
  %second = getelementptr i8, ptr %pair, i64 8
  %top = getelementptr i8, ptr %pair, i64 15
  store i8 0, ptr %top
  %a = load double, ptr %pair
  %b = load double, ptr %second
  call void @take(double %a, double %b)
  ret void
}

define void @escapes() {
  %passed = alloca double
  %cast = alloca double
  store double 1.0, ptr %passed
  store double 2.0, ptr %cast
  call void @unseen(ptr %passed)
  %number = ptrtoint ptr %cast to i64
  %again = inttoptr i64 %number to ptr
  store double 3.0, ptr %again
  call void (ptr, i32, ptr, ...) @__pcc_fork_call(ptr null, i32 2, ptr @reads, ptr %passed, ptr %cast)
  ret void
}

; CHECK-LABEL: define internal void @reads(
; CHECK:       call void @take(double %a, double %b)
define internal void @reads(ptr %thread, ptr %bound, ptr %passed, ptr %cast) {
  %a = load double, ptr %passed
  %b = load double, ptr %cast
  call void @take(double %a, double %b)
  ret void
}
