// Rarer features of C, and of clang's C, around threaded loops.
#include <stdio.h>

#define N 1000
#define M 40
static int a[N], b[N], cleanups;
static double grid[M][M];
void *_NSConcreteStackBlock[32];

// The block makes a second pointer from a `restrict` one.
__attribute__((noinline)) static void through_block(int *restrict p) {
  int *q = ^{ return p; }();
  for (int i = 0; i < N; i++) { // threaded
    p[i] = i;
    q[i] += 2;
    b[i] = p[i];
  }
}

static void static_rows(int n) {
  static double (*rows)[n];
  rows = grid;
  for (int i = 0; i < M; i++) // serial: captured-variable
    rows[i][1] = i;
}

extern int offset __attribute__((weak));
static int optional(int i) { return &offset ? a[i + offset] : i; }

void undefined_symbol(int *to) {
  for (int i = 0; i < N; i++) // serial: unnamed-value
    to[i] += optional(i);
}

static void count(void *) { cleanups++; }
#pragma clang attribute push(__attribute__((cleanup(count))), apply_to = variable(is_local))
static void all_cleaned(void) {
  for (int i = 0; i < N; i++) // serial: function-attribute
    b[i] += i;
}
#pragma clang attribute pop

static void one_cleaned(void) {
  __attribute__((cleanup(count))) int step = 2;
  for (int i = 0; i < N; i++) // threaded
    b[i] += i * step;
}

static void continued(void) {
  /* serial: macro-loop */ for (int i = 0; i < N; i++ ??/
)   b[i] += i;
}

int main(void) {
  through_block(a), static_rows(M), undefined_symbol(b), all_cleaned(), one_cleaned(), continued();
  printf("%d %d %a\n", b[N - 1], cleanups, grid[M - 1][1]);
}
