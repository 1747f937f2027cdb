// Which stage each carried thing goes to, and which loops are left serial.
// RUN: %emit_ir %s | %opt -passes='print<ordered-survey>' -disable-output | FileCheck %s

double exp(double), sin(double), drand48(void);
void unseen(int);

// CHECK: costly_terms:{{[0-9]+}}: ["sum"]
double costly_terms(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += exp(x[i]) * sin(x[i]);
  return sum;
}

// CHECK: dot_product:{{[0-9]+}}: "{{mostly-ordered|cheap-iterations}}"
double dot_product(const double *x, const double *y, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += x[i] * y[i];
  return sum;
}

// CHECK: recurrence:{{[0-9]+}}: "mostly-ordered"
void recurrence(double *x, int n) {
  for (int i = 1; i < n; i++)
    x[i] = exp(sin(x[i - 1]));
}

// CHECK: draws:{{[0-9]+}}: ["generator","window"]
void draws(double *out, int n) {
  for (int i = 0; i < n; i++)
    out[i] = exp(sin(exp(drand48())));
}

// The costly part decides whether to draw, so it would have to be in the head.
// CHECK: late_draws:{{[0-9]+}}: "mostly-ordered"
void late_draws(double *out, const double *x, int n) {
  for (int i = 0; i < n; i++)
    out[i] = exp(sin(x[i])) > 2 ? drand48() : 0;
}

// CHECK: rare_call:{{[0-9]+}}: ["cold-path",{{.*}}"window"]
void rare_call(double *x, int n) {
  for (int i = 0; i < n; i++)
    if ((x[i] = exp(sin(x[i]))) > 2)
      unseen(i);
}

// CHECK: call_on_every_path:{{[0-9]+}}: "unknown-call"
void call_on_every_path(double *x, int n) {
  for (int i = 0; i < n; i++)
    unseen(exp(sin(x[i])));
}

// Only an inner loop with no trips would pass the call by.
// CHECK: call_in_inner_loop:{{[0-9]+}}: "unknown-call"
void call_in_inner_loop(double *x, int n, int m) {
  for (int i = 0; i < n; i++) {
    x[i] = exp(sin(x[i]));
    for (int k = 0; k < m; k++)
      unseen(k);
  }
}

// The refill of a generator's table is long, but rare.
static unsigned table[600];
static int used;
static unsigned next(void) {
  if (used >= 600) {
    int k = 0;
    for (; k < 200; k++)
      table[k] = table[k + 400] ^ table[k + 1] >> 1;
    for (; k < 599; k++)
      table[k] = table[k - 200] ^ table[k + 1] >> 1;
    used = 0;
  }
  return table[used++];
}
// CHECK: refills:{{[0-9]+}}: ["head","sum"]
double refills(int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += exp(sin(exp(sin(next()))));
  return sum;
}
