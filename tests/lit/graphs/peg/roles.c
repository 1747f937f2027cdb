// A carried dependence says what its variable is to the loop.
// RUN: %emit_ir %s | %opt -passes='print<peg>' -disable-output | FileCheck %s

// CHECK-DAG: raw 'i' carried by n{{[0-9]+}} counter
// CHECK-DAG: raw 'step' carried by n{{[0-9]+}} induction
// CHECK-DAG: raw 'sum' carried by n{{[0-9]+}} reduction
// CHECK-DAG: raw 'best' carried by n{{[0-9]+}} reduction
// CHECK-DAG: raw 'bins' carried by n{{[0-9]+}} reduction indirect
// CHECK-DAG: raw 'prefix' carried by n{{[0-9]+}} update
// CHECK-DAG: raw 'kept' carried by n{{[0-9]+}} update
// CHECK-DAG: raw 'horner' carried by n{{[0-9]+}} plain
// CHECK-DAG: raw 'stale' carried by n{{[0-9]+}} partly-written
// CHECK-DAG: war 'either' carried by n{{[0-9]+}} written-first
void roles(int n, const int *a, int *b, int *bins) {
  int step = 0, sum = 0, best = 0, prefix = 0, kept = 0, horner = 0, stale = 0, either;
  for (int i = 0; i < n; i++) {
    step += 3;
    sum += a[i];
    bins[a[i]]++;
    prefix += a[i];
    horner = horner * 10 + a[i];
    if (a[i] > best)
      best = a[i];
    if (a[i] & 1)
      b[kept++] = either = stale = 1;
    else
      either = 2;
    b[i] = prefix + stale + either;
  }
}
