// What cannot be tested is supposed independent; what can be shown is still an obstacle.
// RUN: %emit_ir %s | %opt -passes='print<loop-legality;optimistic>' -disable-output | FileCheck %s

double elsewhere(double);
void fill(double *, int);
void exit(int);
int puts(const char *);

// CHECK-LABEL: guards_stay:{{.*}} observed
// CHECK: guard (require (or
void guards_stay(double *out, const double *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = elsewhere(in[i]);
}

// CHECK-LABEL: behind_a_call:{{.*}} dependent [carried-dependence] a
void behind_a_call(double *a, int n) {
  for (int i = 0; i < n; i++)
    if (elsewhere(i) < 0)
      a[i + 1] = a[i];
}

// CHECK-LABEL: behind_a_scatter:{{.*}} dependent [carried-dependence] a
void behind_a_scatter(double *a, const int *where, int n) {
  for (int i = 0; i < n; i++) {
    a[where[i]] = 1;
    a[i + 1] += a[i];
  }
}

static double work[16];
static double use(int i) {
  fill(work, i);
  return work[3];
}

// CHECK-LABEL: named_by_callee:{{.*}} observed
// CHECK: scratch work from 0 to 128 in callees too
void named_by_callee(double *restrict out, int n) {
  for (int i = 0; i < n; i++)
    out[i] = use(i);
}

// CHECK-LABEL: read_before_filled:{{.*}} dependent [carried-dependence] work
void read_before_filled(double *restrict out, int n) {
  for (int i = 0; i < n; i++) {
    work[0] += out[i];
    out[i] = use(i) + work[0] * i;
  }
}

// CHECK-LABEL: fatal_path:{{.*}} observed
void fatal_path(double *a, int n) {
  for (int i = 0; i < n; i++)
    if ((a[i] = elsewhere(i)) < 0) {
      puts("negative");
      exit(1);
    }
  exit(0);
}

struct node {
  struct node *next;
  double value;
};

// CHECK-LABEL: list:{{.*}} observed
// CHECK-NEXT: cursor p
// CHECK-NEXT: setup (walk length cursor (load &p 8 true) {{.*}} (load cursor 8 true))
void list(struct node *p) {
  for (; p; p = p->next)
    p->value = elsewhere(p->value);
}

// CHECK-LABEL: relinked:{{.*}} unknown [not-counted]
void relinked(struct node *p) {
  for (; p; p = p->next)
    if (p->value < 0)
      p->next = 0;
}
