// A restructured nest leaves its counters unset, so it must know that nothing reads them.
#include <stdio.h>
#include <stdlib.h>

static int a[40 * 40], result;
#define SWEEP for (i = 1; i < n; i++) a[i * n + j] += a[(i - 1) * n + j] + 1
#define CASE(name) __attribute__((noinline)) static int name(int n, int i, int j)

static void keep(int *counter) { result = *counter; }
__attribute__((analyzer_noreturn)) static void complain(void) {}

CASE(never_assigned) {
  for (j = 0; j < n; j++) SWEEP; // in order
  (void)__builtin_constant_p(i = 0);
  (void)__builtin_classify_type(i = 0);
  (void)__builtin_object_size((i = 0, a), 0);
  __builtin_assume((i = 1));
  return i;
}

CASE(never_chosen) {
  for (j = 0; j < n; j++) SWEEP; // in order
  (void)_Generic(i = 0, int: 0, default: i = 0);
  (void)__builtin_choose_expr(1, 0, i = 0);
  (void)sizeof(i = 0);
  return i;
}

CASE(never_left) {
  for (j = 0; j < n; j++) SWEEP; // in order
  (void)__builtin_constant_p((abort(), 1));
  return i;
}

CASE(said_to_leave) {
  for (j = 0; j < n; j++) SWEEP; // in order
  complain();
  return i;
}

CASE(read_later) {
  _Defer result = i;
  for (j = 0; j < n; j++) SWEEP; // in order
  return 0;
}

CASE(assigned_later) {
  for (j = 0; j < n; j++) SWEEP; // in order
  _Defer i = 0;
  return i;
}

CASE(cleaned_up) {
  {
    int i __attribute__((cleanup(keep))) = -1;
    for (j = 0; j < n; j++) SWEEP; // in order
  }
  return 0;
}

CASE(read_by_assembly) {
  for (j = 0; j < n; j++) SWEEP; // in order
  __asm__("" : "+r"(i));
  return i;
}

CASE(reached_from_type) {
  int *counter;
  (void)(int (*)[(counter = &i, n)])a;
  for (j = 0; j < n; j++) SWEEP; // in order
  return *counter;
}

CASE(written_through_type) {
  int step = 0, *cell;
  int (*rows)[(cell = &step, n)] = (void *)a;
  for (j = 0; j < n; j++)
    for (i = 1; i < n; i++) {
      cell[0] = i;
      rows[i][j] += step;
    }
  return a[n + 1];
}

CASE(assigned_after_reading) {
  for (j = 0; j < n; j++) SWEEP; // in order
  a[i = 1] += i;
  return a[1];
}

CASE(dead) {
  _Defer result++;
  for (j = 0; j < n; j++) SWEEP; // restructured
  if ((i = n) < 0)
    abort();
  return i;
}

CASE(left_later) {
  for (j = 0; j < n; j++) SWEEP; // in order
  _Defer exit(0);
  return printf("%d\n", i);
}

int main(void) {
  int (*cases[])(int, int, int) = {
      never_assigned, never_chosen, never_left, said_to_leave, read_later, assigned_later,
      cleaned_up, read_by_assembly, reached_from_type, written_through_type,
      assigned_after_reading, dead, left_later};
  for (int k = 0; k < 13; k++) {
    int value = cases[k](21 + k, -1, -1);
    printf("%d %d\n", value, result);
  }
}
