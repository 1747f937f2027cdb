; An array or vector is its element's type and a chain of dimensions, outermost nearest.
; RUN: %opt -passes='print<perfograph>' -disable-output %s | FileCheck %s

; CHECK:      [[GRID:n[0-9]+]]: variable float depth=0 "float grid"
; CHECK-NEXT: [[ROWS:n[0-9]+]]: dimension array depth=0 "array 2" 2e0
; CHECK-NEXT: [[COLUMNS:n[0-9]+]]: dimension array depth=0 "array 30" 3e1 0e0
; CHECK-NEXT: [[LANES:n[0-9]+]]: dimension vector depth=0 "vector 4" 4e0
; CHECK-DAG:  [[LANES]] -> [[COLUMNS]]: data 0
; CHECK-DAG:  [[COLUMNS]] -> [[ROWS]]: data 0
; CHECK-DAG:  [[ROWS]] -> [[GRID]]: data 0
define void @shape() {
  %grid = alloca [2 x [30 x <4 x float>]]
  ret void
}
