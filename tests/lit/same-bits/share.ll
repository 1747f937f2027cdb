; Copies of a region that are still alike become one. Another constant or alias fact keeps them apart.
; RUN: %opt -passes=pcc-share-regions -S %s | FileCheck %s

declare void @__pcc_fork_call(ptr, i32, ptr, ...)

; CHECK-LABEL: define void @caller(
; CHECK-NEXT:  ptr @region,
; CHECK-NEXT:  ptr @region,
; CHECK-NEXT:  ptr @other_constant,
; CHECK-NEXT:  ptr @other_scope,
; CHECK-NEXT:  ptr @other_attribute,
; CHECK-NOT:   @twin
define void @caller(ptr %a) {
  call void (ptr, i32, ptr, ...) @__pcc_fork_call(ptr null, i32 1, ptr @region, ptr %a)
  call void (ptr, i32, ptr, ...) @__pcc_fork_call(ptr null, i32 1, ptr @twin, ptr %a)
  call void (ptr, i32, ptr, ...) @__pcc_fork_call(ptr null, i32 1, ptr @other_constant, ptr %a)
  call void (ptr, i32, ptr, ...) @__pcc_fork_call(ptr null, i32 1, ptr @other_scope, ptr %a)
  call void (ptr, i32, ptr, ...) @__pcc_fork_call(ptr null, i32 1, ptr @other_attribute, ptr %a)
  ret void
}

define internal void @region(ptr %thread, ptr %bound, ptr %a) {
  %row = load ptr, ptr %a, !alias.scope !{!1}
  store i64 7, ptr %row, !noalias !{!1}
  ret void
}

define internal void @twin(ptr %thread, ptr %bound, ptr %a) {
  %row = load ptr, ptr %a, !alias.scope !{!2}
  store i64 7, ptr %row, !noalias !{!2}
  ret void
}

define internal void @other_constant(ptr %thread, ptr %bound, ptr %a) {
  %row = load ptr, ptr %a, !alias.scope !{!1}
  store i64 8, ptr %row, !noalias !{!1}
  ret void
}

define internal void @other_scope(ptr %thread, ptr %bound, ptr %a) {
  %row = load ptr, ptr %a, !alias.scope !{!1}
  store i64 7, ptr %row, !noalias !{!2}
  ret void
}

define internal void @other_attribute(ptr %thread, ptr %bound, ptr noalias %a) {
  %row = load ptr, ptr %a, !alias.scope !{!1}
  store i64 7, ptr %row, !noalias !{!1}
  ret void
}

!0 = distinct !{!0}
!1 = distinct !{!1, !0}
!2 = distinct !{!2, !0}
