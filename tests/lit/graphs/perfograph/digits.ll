; A number is its digits, each with its power of ten.
; RUN: %opt -passes='print<perfograph>' -disable-output %s | FileCheck %s

; CHECK: "i32 305" 3e2 0e1 5e0{{$}}
; CHECK: "i64 -12" -e2 1e1 2e0{{$}}
; CHECK: "double 0.25" 0e0 2e-1 5e-2{{$}}
; CHECK: "double 1.5E+20" 1e20 5e19{{$}}
; CHECK: "double 2.5E-9" 2e-9 5e-10{{$}}
; CHECK: constant double depth=0 "double"{{$}}
declare void @take(...)

define void @numbers() {
  call void (...) @take(i32 305, i64 -12, double 0.25, double 1.5e20, double 2.5e-9,
                        double 0x7FF0000000000000)
  ret void
}
