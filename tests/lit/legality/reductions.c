// Reductions that give the serial result to the bit, and their near misses.
// RUN: %emit_ir %s | %opt -passes='print<loop-legality>' -disable-output | FileCheck %s

// CHECK-LABEL: integers:{{[0-9]+}}: proved
// CHECK-DAG: reduction sum by add
// CHECK-DAG: reduction bits by xor
// CHECK-DAG: reduction least by min
// CHECK-DAG: reduction all by and
long integers(const int *a, int n) {
  long sum = 0;
  int bits = 0, least = 9, all = 1;
  for (int i = 0; i < n; i++) {
    sum -= a[i];
    bits ^= a[i];
    least = a[i] < least ? a[i] : least;
    all = a[i] > 0 && all;
  }
  return sum + bits + least + all;
}

// CHECK-LABEL: first_best:{{[0-9]+}}: proved
// CHECK: extremum best at by >{{$}}
int first_best(const double *a, int n) {
  double best = 0;
  int at = -1;
  for (int i = 0; i < n; i++)
    if (a[i] > best)
      best = a[i], at = i;
  return at;
}

// CHECK-LABEL: last_best:{{[0-9]+}}: proved
// CHECK: extremum best at by <=
int last_best(const unsigned char *a, int n) {
  unsigned char best = 255;
  int at = -1;
  for (int i = 0; i < n; i++)
    if (a[i] <= best)
      best = a[i], at = i;
  return at;
}

// CHECK-LABEL: counts_records:{{[0-9]+}}: dependent [carried-scalar] best
int counts_records(const int *a, int n) {
  int best = 0, records = 0;
  for (int i = 0; i < n; i++)
    if (a[i] > best)
      best = a[i], records++;
  return records;
}

// CHECK-LABEL: rounds_each_step:{{[0-9]+}}: dependent [carried-scalar] sum
long rounds_each_step(const double *a, int n) {
  long sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i];
  return sum;
}

// CHECK-LABEL: alternates:{{[0-9]+}}: dependent [carried-scalar] sum
int alternates(const int *a, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++)
    sum = a[i] - sum;
  return sum;
}

// CHECK-LABEL: forgets_after_nan:{{[0-9]+}}: dependent [ordered-reduction] most
double forgets_after_nan(const double *a, int n) {
  double most = 0;
  for (int i = 0; i < n; i++)
    most = most > a[i] ? most : a[i];
  return most;
}

// Once `ok` is false the serial loop reads no more, and the string may end there.
// CHECK-LABEL: stops_reading:{{[0-9]+}}: dependent [carried-scalar] ok
int stops_reading(const char *s, int n) {
  int ok = 1;
  for (int i = 0; i < n; i++)
    ok = ok && s[i];
  return ok;
}

// CHECK-LABEL: keeps_only_some_winners:{{[0-9]+}}: dependent [carried-scalar] best
int keeps_only_some_winners(const int *a, int n) {
  int best = 0, at = -1;
  for (int i = 0; i < n; i++) {
    int candidate = best;
    if (a[i] > best)
      candidate = a[i], at = i;
    if (i % 2)
      best = candidate;
  }
  return at;
}

// Only winners are looked up, so `name` may be shorter than `a`.
// CHECK-LABEL: looks_up_the_winner:{{[0-9]+}}: dependent [carried-scalar] best
int looks_up_the_winner(const int *a, const int *name, int n) {
  int best = 0, who = -1;
  for (int i = 0; i < n; i++)
    if (a[i] > best)
      best = a[i], who = name[i];
  return who;
}
