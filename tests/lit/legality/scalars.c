// Scalars from outside the loop are private if each iteration writes them before it reads them.
// RUN: %emit_ir %s | %opt -passes='print<loop-legality>' -disable-output | FileCheck %s

double last;

// CHECK-LABEL: temporary:{{[0-9]+}}: proved
// CHECK: private t{{$}}
void temporary(double *a, int n) {
  double t;
  for (int i = 0; i < n; i++) {
    t = a[i];
    a[i] = t * t;
  }
}

// CHECK-LABEL: read_afterwards:{{[0-9]+}}: proved
// CHECK: private t keep-last
double read_afterwards(double *a, int n) {
  double t = 0;
  for (int i = 0; i < n; i++)
    a[i] = t = i;
  return t;
}

// CHECK-LABEL: global_behind_a_pointer:{{[0-9]+}}: guarded
// CHECK: private last keep-last
// CHECK: guard (require {{.*}}&last
void global_behind_a_pointer(double *a, int n) {
  for (int i = 0; i < n; i++) {
    last = i;
    a[i] += last;
  }
}

// CHECK-LABEL: last_match:{{[0-9]+}}: proved
// CHECK: last-written at value
double last_match(double *a, int n) {
  int at = -1;
  double value = 0;
  for (int i = 0; i < n; i++)
    if (a[i] > 0)
      at = i, value = a[i];
  return at + value;
}

// A computed number is no signalling NaN, so one can stand for "not written".
// CHECK-LABEL: last_root:{{[0-9]+}}: proved
// CHECK: last-written root
double last_root(double *a, int n) {
  double root = 0;
  for (int i = 0; i < n; i++)
    if (a[i] > 0)
      root = __builtin_sqrt(a[i]);
  return root;
}

// CHECK-LABEL: last_product_may_be_a_copy:{{[0-9]+}}: unknown [last-value] value
double last_product_may_be_a_copy(double *a, double scale, int n) {
  double value = 0;
  for (int i = 0; i < n; i++)
    if (a[i] != 0)
      value = a[i] * scale;
  return value;
}

// CHECK-LABEL: last_under_fast_math:{{[0-9]+}}: unknown [last-value] value
double last_under_fast_math(double *a, int n) {
#pragma clang fp reassociate(on)
  double value = 0;
  for (int i = 0; i < n; i++)
    if (a[i] != 0)
      value = a[i] * 2 * 0.5;
  return value;
}

// CHECK-LABEL: last_match_without_witness:{{[0-9]+}}: unknown [last-value] value
double last_match_without_witness(double *a, int n) {
  double value = 0;
  for (int i = 0; i < n; i++)
    if (a[i] > 0)
      value = a[i];
  return value;
}

// CHECK-LABEL: sometimes_stale:{{[0-9]+}}: dependent [carried-scalar] t
void sometimes_stale(double *a, int n) {
  double t = 0;
  for (int i = 0; i < n; i++) {
    if (a[i] > 0)
      t = a[i];
    a[i] = t;
  }
}

// CHECK-LABEL: stale_if_no_trips:{{[0-9]+}}: unknown [maybe-unwritten] t
void stale_if_no_trips(double *a, const int *restrict m, int n) {
  double t = 0;
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < m[i]; j++)
      t = j;
    a[i] = t;
  }
}

static int cell;
static int *const cells[] = {&cell};

// CHECK-LABEL: reached_through_a_table:{{[0-9]+}}: unknown [shared-with-callee] cell
void reached_through_a_table(int *restrict a, int n) {
  for (int i = 0; i < n; i++) {
    cell = i;
    a[i] = *cells[0];
  }
}
