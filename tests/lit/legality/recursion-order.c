// A loop's verdict does not depend on which loop reached a cycle of calls first.
// RUN: %emit_ir %s -DFIRST=even | %opt -passes='print<loop-legality>' -disable-output | FileCheck %s
// RUN: %emit_ir %s -DFIRST=odd | %opt -passes='print<loop-legality>' -disable-output | FileCheck %s

static int odd(int *cell, int n);
static int even(int *cell, int n) { return n ? odd(0, n - 1) : 1; }
static int odd(int *cell, int n) {
  if (cell)
    *cell = n;
  return n ? even(0, n - 1) : 0;
}

void first(int *a, int n) {
  for (int i = 0; i < n; i++)
    a[i] = FIRST(0, i);
}

// CHECK: second:{{[0-9]+}}: unknown
void second(int *a, int n) {
  for (int i = 0; i < n; i++)
    odd(a + i, i);
}
