// A loop is cut at its own punctuation, whatever macros and hints stand around it.
// RUN: %loops %s | FileCheck %s
#define BOUND(n) ((n) + 1)
#define CLEAR(x) do { x = 0; } while (0)
#define UNROLL _Pragma("unroll 4")

void f(int *a, int n) {
  // CHECK: :[[@LINE+8]]: ok; for in f [f]
  // CHECK-NEXT: after at [[@LINE+8]]: <>
  // CHECK-NEXT: body at [[@LINE+6]]: <CLEAR(a[i]);>
  // CHECK-NEXT: condition at [[@LINE+5]]: <i < BOUND(n)>
  // CHECK-NEXT: increment at [[@LINE+4]]: <i++ /* ; */>
  // CHECK-NEXT: initialiser at [[@LINE+3]]: <int i = ({ 0; })>
  // CHECK-NEXT: hints: unroll_count(4)
  UNROLL
  for (int i = ({ 0; }); i < BOUND(n); i++ /* ; */)
    CLEAR(a[i]);

  // CHECK-NOT: ; do
  // CHECK: :[[@LINE+4]]: ok; while in f
  // CHECK: body at 900: <if (n) a[n] = 1; else for (;;) {}>
  // CHECK: :[[@LINE+2]]: ok; for inside [[@LINE+2]]
#line 900
  while (n--) if (n) a[n] = 1; else for (;;) {}
}
