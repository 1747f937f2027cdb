// Statements that pass values on form one unit, even where two such chains are interleaved.
// RUN: %emit_ir %s | %opt -passes='print<peg>' -disable-output | FileCheck %s

int x, y;

// CHECK:     n0: function chains:[[@LINE+4]]
// CHECK-NEXT: n1: cu chains:[[@LINE+4]],[[@LINE+6]],[[@LINE+7]]{{$}}
// CHECK-NEXT: n2: cu chains:[[@LINE+4]],[[@LINE+7]],[[@LINE+8]]{{$}}
// CHECK:     n1 -> n2: war 'a' internal
void chains(void) {
  x = 3;
  y = 4;
  int a = x + 5 / x;
  x = a * a;
  a = y + 5 / y;
  y = a * a;
}
