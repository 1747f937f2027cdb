// A callee may name scratch space, if every way to it is a direct call of this file's code.
// RUN: %emit_ir %s | %opt -passes='print<loop-legality>' -disable-output | FileCheck %s
// RUN: %emit_ir -O1 -fPIC %s | %opt -passes='print<loop-legality>' -disable-output \
// RUN:   | FileCheck %s --check-prefix=PIC

static double scale;
static double scaled(int k) { return k * scale; }
static double apply(double (*action)(int), int k) { return action(k); }
double exported(int k) { return scaled(k); }

// CHECK-LABEL: through_a_pointer:{{[0-9]+}}: unknown [shared-with-callee] scale
void through_a_pointer(double *a, int n) {
  for (int i = 0; i < n; i++) {
    scale = a[i];
    a[i] = apply(scaled, i);
  }
}

// CHECK-LABEL: through_an_export:{{[0-9]+}}: {{proved|guarded}}
// CHECK: scratch scale from 0 to 8 in callees too
// PIC-LABEL: through_an_export:{{[0-9]+}}: unknown [shared-with-callee] scale
void through_an_export(double *a, int n) {
  for (int i = 0; i < n; i++) {
    scale = a[i];
    a[i] = exported(i);
  }
}

static double *powers(double x) {
  static double result[2];
  result[0] = x, result[1] = x * x;
  return result;
}

// CHECK-LABEL: result_in_a_static:{{[0-9]+}}: {{proved|guarded}}
// CHECK: scratch powers.result from 0 to 16 in callees too
void result_in_a_static(double *a, int n) {
  for (int i = 0; i < n; i++)
    a[i] = powers(a[i])[1];
}

static double previous(double x) {
  static double kept;
  double old = kept;
  kept = x;
  return old;
}

// CHECK-LABEL: state_in_a_static:{{[0-9]+}}: dependent
void state_in_a_static(double *a, int n) {
  for (int i = 0; i < n; i++)
    a[i] = previous(a[i]);
}
