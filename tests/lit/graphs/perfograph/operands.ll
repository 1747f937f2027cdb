; Data edges carry operand positions, and a value has one node however often it is used.
; RUN: %opt -passes='print<perfograph>' -disable-output %s | FileCheck %s

; CHECK:     [[SUB:n[0-9]+]]: instruction sub
; CHECK:     [[MUL:n[0-9]+]]: instruction mul
; CHECK:     [[SEVEN:n[0-9]+]]: constant i32 depth=0 "i32 7"
; CHECK:     [[X:n[0-9]+]]: variable i32 depth=0 "i32 x"
; CHECK:     [[REST:n[0-9]+]]: variable i32 depth=0 "i32 rest"
; CHECK-DAG: [[SEVEN]] -> [[SUB]]: data 0
; CHECK-DAG: [[X]] -> [[SUB]]: data 1
; CHECK-DAG: [[SUB]] -> [[REST]]: data 0
; CHECK-DAG: [[REST]] -> [[MUL]]: data 0
; CHECK-DAG: [[REST]] -> [[MUL]]: data 1
define i32 @square(i32 %x) {
  %rest = sub i32 7, %x
  %square = mul i32 %rest, %rest
  ret i32 %square
}
