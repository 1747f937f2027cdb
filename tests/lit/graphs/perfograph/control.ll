; Control edges count a branch's successors, and depth counts the loops around a node.
; RUN: %opt -passes='print<perfograph>' -disable-output %s | FileCheck %s

; CHECK:      n0: instruction br depth=0
; CHECK-NEXT: n1: instruction br depth=1
; CHECK-NEXT: n2: instruction ret depth=0
; CHECK-NEXT: n3: variable i1 depth=0 "i1 again"
; CHECK-NEXT: n0 -> n1: control 0
; CHECK-NEXT: n1 -> n1: control 0
; CHECK-NEXT: n1 -> n2: control 1
; CHECK-NEXT: n3 -> n1: data 0
; CHECK-NOT:  ->
define void @spin(i1 %again) {
  br label %loop
loop:
  br i1 %again, label %loop, label %done
done:
  ret void
}
