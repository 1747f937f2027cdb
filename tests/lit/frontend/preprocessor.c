// Text that would not mean the same twice.
// RUN: %loops %s | FileCheck %s
#define EACH(i) for (int i = 0; i < 9; i++)
#define TWO(x) x = 1; n++
#define REST i < 9; i++

void f(int *a, int n) {
  // CHECK: :[[@LINE+1]]: macro-loop;
  EACH(i) a[i] = 0;
  // CHECK: :[[@LINE+1]]: macro-loop;
  for (int i = 0; i < 9; i++) TWO(a[i]);
  // CHECK: :[[@LINE+1]]: ok;
  for (int i = 0; i < 9; i++) { TWO(a[i]); }
  // CHECK: :[[@LINE+1]]: macro-loop;
  for (int i = 0; REST) a[i] = 0;
  // CHECK: :[[@LINE+1]]: counter-macro;
  for (int i = 0; i < 9; i++) a[i] = __COUNTER__;
  // CHECK: :[[@LINE+2]]: directive-in-loop;
#ifndef DOWN
  for (int i = 0; i < 9; i++)
#else
  for (int i = 8; i >= 0; i--)
#endif
    a[i] = 0;
  // CHECK: :[[@LINE+1]]: directive-in-loop;
  for (int i = 0; i < 9; i++) {
    a[i] = n;
#define n 3
  }
  // CHECK: :[[@LINE+1]]: directive-in-loop;
  for (int i = 0; i < 9; i++) { _Pragma("pop_macro(\"n\")") }
  // CHECK: :[[@LINE+1]]: ok;
  for (int i = 0; i < 9; i++) {
#pragma scop
#ifdef DOWN
    a[i] = 1;
#endif
  }
}
