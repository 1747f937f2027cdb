// What a region may do with each variable from outside.
// RUN: %loops %s | FileCheck %s
struct box { int work; };
void keep(void *);

void f(double *restrict a, double *restrict b, int n, int m, struct box box) {
  register int i;
  static int work[4];
  keep(&m);
  keep(b);
  // CHECK: :[[@LINE+8]]: ok;
  // CHECK: variable i: register shadowable movable;
  // CHECK-NEXT: variable n: by_value shadowable movable;
  // CHECK-NEXT: variable a: by_value unaliased shadowable movable;
  // CHECK-NEXT: variable b: by_value shadowable movable;
  // CHECK-NEXT: variable m: shadowable movable;
  // CHECK-NEXT: variable f.work: shadowable;
  // CHECK-NEXT: variable box: by_value shadowable movable;
  for (i = 0; i < n; i++) a[i] = b[m] + work[box.work];
}

void g(int n, int (*rows)[n]) {
  __auto_type view = rows;
  // CHECK: :[[@LINE+1]]: captured-variable view;
  for (int i = 0; i < n; i++) view[i][0] = 0;
  typedef int row[n];
  // CHECK: :[[@LINE+1]]: captured-variable row;
  for (int i = 0; i < n; i++) **((row *)rows + i) = 0;
  switch (n) {
    int skipped;
  case 9:
    // CHECK: :[[@LINE+1]]: captured-variable skipped;
    for (int i = 0; i < n; i++) rows[i][0] = skipped = i;
  }
}
