; A store is linked to the variable that it changes, through any subscript; a load is not.
; RUN: %opt -passes='print<perfograph>' -disable-output %s | FileCheck %s

; CHECK:     [[LOAD:n[0-9]+]]: instruction load
; CHECK:     [[STORE:n[0-9]+]]: instruction store
; CHECK:     [[TABLE:n[0-9]+]]: variable i32 depth=0 "i32 table"
; CHECK-NOT: [[LOAD]] -> [[TABLE]]:
; CHECK:     [[STORE]] -> [[TABLE]]: data 0
@table = global [8 x i32] zeroinitializer

define void @copy(i64 %i) {
  %first = load i32, ptr @table
  %cell = getelementptr i32, ptr @table, i64 %i
  store i32 %first, ptr %cell
  ret void
}
