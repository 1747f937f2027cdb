// In optimised IR, a value that a phi carries round the loop is a variable like any other.
// RUN: %clang -O1 -g -c -emit-llvm %s -o - | %opt -passes='print<peg>' -disable-output \
// RUN:   | FileCheck %s --implicit-check-not=plain

// CHECK-DAG: raw 'total' carried by n{{[0-9]+}} reduction
// CHECK-DAG: raw 'a' carried by n{{[0-9]+}} plain distance 3
double f(long n, double *a, const double *b) {
  double total = 0;
  for (long i = 3; i < n; i++) {
    a[i] = a[i - 3] * 2;
    total += b[i];
  }
  return total;
}
