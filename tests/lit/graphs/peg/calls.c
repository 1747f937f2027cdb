// A callee's accesses count, with its parameters bound to the caller's arrays.
// RUN: %emit_ir %s | %opt -passes='print<peg>' -disable-output | FileCheck %s \
// RUN:   --implicit-check-not="'rows' carried" --implicit-check-not="raw 'work' carried"

double work[8], half[8], rows[64][8];

static void fill(double *cells, int count) {
  for (int k = 0; k < count; k++)
    cells[k] = k;
}

// CHECK:     [[FILL:n[0-9]+]]: function fill
// CHECK-DAG: -> [[FILL]]: calls
// CHECK-DAG: war 'work' carried by n{{[0-9]+}} written-first
// CHECK-DAG: raw 'half' carried by n{{[0-9]+}} partly-written
void use(int n) {
  for (int i = 0; i < n; i++) {
    fill(work, 8);
    fill(half, 4);
    fill(rows[i], 8);
    for (int j = 0; j < 8; j++)
      rows[i][j] += work[j] + half[j];
    half[7] = i;
  }
}
