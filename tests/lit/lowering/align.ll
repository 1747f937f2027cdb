; The innermost loop of a nest's function starts on a cache line, as does its caller's.
; Any other is left alone.
; RUN: %opt -passes=pcc-align-loops -S %s | FileCheck %s

; CHECK: br i1 %more, label %loop, label %end, !llvm.loop
define void @__pcc_nest0_points(i1 %more) {
  br label %loop
loop:
  br i1 %more, label %loop, label %end
end:
  ret void
}

; CHECK: define void @caller(i1 %more) align 64
; CHECK: br i1 %more, label %loop, label %end, !llvm.loop
define void @caller(i1 %more) {
  call void @__pcc_nest0_points(i1 %more)
  br label %loop
loop:
  br i1 %more, label %loop, label %end
end:
  ret void
}

; CHECK: br i1 %more, label %loop, label %end{{$}}
; CHECK: !{!"llvm.loop.align", i32 64}
define void @users(i1 %more) {
  br label %loop
loop:
  br i1 %more, label %loop, label %end
end:
  ret void
}
