// Jumps and declarations that tie a loop to its function.
// RUN: %loops %s | FileCheck %s

void f(int *a, int n) {
  // CHECK: :[[@LINE+1]]: early-exit;
  for (int i = 0; i < n; i++) if (a[i]) break;
  // CHECK: :[[@LINE+1]]: early-exit;
  for (int i = 0; i < n; i++) if (a[i]) return;
  // CHECK: :[[@LINE+1]]: early-exit;
  for (int i = 0; i < n; i++) if (a[i]) goto inside;
  // CHECK: :[[@LINE+1]]: jump-into-loop;
  for (int i = 0; i < n; i++) inside: a[i] = 0;
  // CHECK: :[[@LINE+1]]: ok;
  for (int i = 0; i < n; i++) { switch (i) { case 1: break; default: goto next; } next:; }
  // CHECK: :[[@LINE+1]]: jump-into-loop;
  switch (n) { case 0: while (n--) { case 1: a[n] = 0; } }
  // CHECK: :[[@LINE+1]]: static-in-loop calls;
  for (int i = 0; i < n; i++) { static int calls; a[i] = calls; }
  // CHECK: :[[@LINE+1]]: ok;
  for (int i = 0; i < n; i++) { static const int table[] = {1, 2}; a[i] = table[i & 1]; }
  // CHECK: :[[@LINE+1]]: frame-builtin;
  for (int i = 0; i < n; i++) *(int *)__builtin_alloca(4) = i;
  // CHECK: :[[@LINE+1]]: loop-form; do
  do a[n] = 0; while (n--);
}

static void inlined(double *a) {
  // CHECK: :[[@LINE+1]]: function-attribute target;
  for (int i = 0; i < 9; i++) a[i] = a[i] * a[i] + 1;
}

__attribute__((target("fma"))) void g(double *a) {
  inlined(a);
  // CHECK: :[[@LINE+1]]: function-attribute target;
  for (int i = 0; i < 9; i++) a[i] = a[i] * a[i] + 1;
}
