; A region whose loop is scalar beside an original of 8 lanes is taken to be 4 times slower.
; RUN: %opt -passes=pcc-compare-widths -S %s | FileCheck %s

declare ptr @__pcc_open(ptr, i64, i64, i64)
declare void @__pcc_fork_call(ptr, i32, ptr, ...)

; CHECK: call ptr @__pcc_open(ptr null, i64 9, i64 9, i64 [[#mul(4, 4294967296) + 16]])
define void @owner(ptr %a, i1 %more) {
  %run = call ptr @__pcc_open(ptr null, i64 9, i64 9, i64 16)
  call void (ptr, i32, ptr, ...) @__pcc_fork_call(ptr %run, i32 2, ptr @region, ptr %a, i1 %more)
  br label %loop
loop:
  store <8 x float> zeroinitializer, ptr %a
  br i1 %more, label %loop, label %end, !llvm.loop !0
end:
  ret void
}

define internal void @region(ptr %member, ptr %unused, ptr %a, i1 %more) {
  br label %loop
loop:
  store float 0.0, ptr %a
  br i1 %more, label %loop, label %end, !llvm.loop !1
end:
  ret void
}

!0 = distinct !{!0, !2, !3}
!1 = distinct !{!1, !2}
!2 = !{!"pcc.position", !"a.c:1:1"}
!3 = !{!"llvm.loop.isvectorized", i32 1}
