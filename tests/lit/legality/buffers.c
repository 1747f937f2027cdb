// Arrays of which each thread gets its own copy.
// RUN: %emit_ir %s | %opt -passes='print<loop-legality>' -disable-output | FileCheck %s

// CHECK-LABEL: scratch:{{[0-9]+}}: proved
// CHECK: scratch work from 0 to 64
void scratch(double *out, int n) {
  double work[8];
  for (int i = 0; i < n; i++) {
    for (int k = 0; k < 8; k++)
      work[k] = i + k;
    out[i] = work[i % 8];
  }
}

// CHECK-LABEL: partly_stale:{{[0-9]+}}: dependent [carried-dependence] work
void partly_stale(double *out, int n) {
  double work[8] = {0};
  for (int i = 0; i < n; i++) {
    out[i] = work[7];
    for (int k = 0; k < 8; k++)
      work[k] = i + k;
  }
}

// The caller would see what the last iteration left unwritten.
// CHECK-LABEL: shrinking:{{[0-9]+}}: dependent [carried-dependence] work
void shrinking(double *restrict out, double *restrict work, int n) {
  for (int i = 0; i < n; i++) {
    for (int k = 0; k < n - i; k++)
      work[k] = i + k;
    out[i] = work[0];
  }
}

// CHECK-LABEL: histogram:{{[0-9]+}}: proved
// CHECK: array-reduction bins from 0 to 1024
void histogram(int *restrict bins, const unsigned char *restrict bytes, int n) {
  for (int i = 0; i < n; i++)
    bins[bytes[i]]++;
}

// CHECK-LABEL: ranks:{{[0-9]+}}: unknown
void ranks(int *restrict bins, int *restrict rank, const unsigned char *restrict bytes, int n) {
  for (int i = 0; i < n; i++)
    rank[i] = bins[bytes[i]]++;
}

static double table[8];
static double peek(int k) { return table[k]; }

// CHECK-LABEL: read_by_callee:{{[0-9]+}}: {{proved|guarded}}
// CHECK: scratch table from 0 to 64 in callees too
void read_by_callee(double *out, int n) {
  for (int i = 0; i < n; i++) {
    for (int k = 0; k < 8; k++)
      table[k] = i + k;
    out[i] = peek(3);
  }
}

// A copy of `work` would never be equal to `other`.
// CHECK-LABEL: compares_its_address:{{[0-9]+}}: {{dependent|unknown}}
void compares_its_address(int *restrict out, int *work, int *other, int n) {
  for (int i = 0; i < n; i++) {
    work[0] = i;
    out[i] = work[0] + ((i & 1 ? work : other) == work);
  }
}

// A copy of the struct would end before `steps`.
static struct {
  int total, steps[];
} flexible = {0, {1, 2, 3}};

// CHECK-LABEL: flexible_member:{{[0-9]+}}: {{dependent|unknown}}
int flexible_member(int n) {
  for (int i = 0; i < n; i++)
    flexible.total += flexible.steps[1];
  return flexible.total;
}
