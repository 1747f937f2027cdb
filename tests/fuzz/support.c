// Runs each generated case on seeded inputs and prints "number digest forks", a line each.
// Usage: program [NUMBER_TO_START_AT]. Always built by plain clang.
#include "support.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TRIALS = 16, ARENA_CELLS = 5 * LENGTH, POOL_SLACK = 64 };
enum pool { VARIED, FEW_VALUES, POOLS };

static const size_t cell_sizes[] = {1, 2, 4, 8, 4, 8, 16};
static _Alignas(16) char arena[ARENA_CELLS * 16];
static char *pools[CELL_COMPLEX + 1][POOLS];
static enum cell cell;
atomic_int fuzz_forks, fuzz_forks_in_trial; // counted by schedule.c

void show_cells(const void *cells, size_t size) {
  if (cell == CELL_FLOAT)
    for (size_t i = 0; i < size / sizeof(float); i++)
      show_real(((const float *)cells)[i]);
  else if (cell >= CELL_DOUBLE)
    for (size_t i = 0; i < size / sizeof(double); i++)
      show_real(((const double *)cells)[i]);
  else
    show_bytes(cells, size);
}

unsigned unseen(unsigned value) {
  show_integer(value);
  return digest;
}

static void show_arena(void) { show_cells(arena, ARENA_CELLS * cell_sizes[cell]); }

struct call {
  entry *run;
  struct input in;
};

static void *make_call(void *argument) {
  struct call *call = argument;
  call->run(&call->in);
  return NULL;
}

void in_two_threads(entry *run, const struct input *in) {
  struct call call = {run, *in};
  call.in.a = in->c;
  pthread_t other;
  if (pthread_create(&other, NULL, make_call, &call))
    abort();
  run(in);
  pthread_join(other, NULL);
}

void in_child(entry *run, const struct input *in) {
  // ThreadSanitizer allows no new thread after a fork.
  if (getenv("FUZZ_NO_FORK"))
    return;
  pid_t child = fork();
  if (child == 0) {
    limit_time();
    run(in);
    show_arena();
    _exit(digest & 255);
  }
  int status;
  if (child < 0 || waitpid(child, &status, 0) < 0)
    abort();
  show_integer(status);
}

// Few values make ties, for the rules on which of equal extremes wins.
static char *make_pool(enum cell kind, enum pool pool) {
  static const double few_reals[] = {0.0, -0.0, 0.0, -0.0, 1.1, 1.1, -0.7, -0.7, 0.3, NAN};
  size_t size = cell_sizes[kind == CELL_COMPLEX ? CELL_DOUBLE : kind];
  size_t bytes = (ARENA_CELLS + POOL_SLACK) * cell_sizes[kind];
  char *values = malloc(bytes);
  for (size_t at = 0; at < bytes; at += size) {
    uint64_t bits = pool == VARIED ? random_bits() : (uint64_t)PICK(0, 1, 2, -1);
    double real = pool == VARIED ? (int64_t)bits * 0x1p-62 : few_reals[below(10)];
    float single = real;
    if (kind < CELL_FLOAT)
      memcpy(values + at, &bits, size);
    else
      memcpy(values + at, kind == CELL_FLOAT ? (void *)&single : &real, size);
  }
  return values;
}

// Rising, falling or shuffled, and perhaps with one repeat or many among the first `used`.
static void fill_indices(int *p, int used) {
  int order = below(5), least_step = below(6) != 0;
  for (int i = 0, next = below(3); i < ROWS; i++, next += least_step + below(4))
    p[order == 0 ? ROWS - 1 - i : i] = next;
  if (order == 1)
    shuffle(p, ROWS);
  if (used > 1 && below(4) == 0)
    p[PICK(used - 1, used - 1, used, below(used))] = p[PICK(0, used / 2, used - 2)];
}

// Where `b` or `c` starts: on its own, or at the edge of an overlap with `a`.
static int place(const struct input *in, int apart, int own_start) {
  int n = in->count;
  if (apart || below(3))
    return own_start;
  return LENGTH + PICK(1, -1) * PICK(0, 0, 1, 2, n - 1, n - 1, n, n + 1, 2 * n - 2, n * in->m - 1,
                                     n * in->m, below(64));
}

static void run_trial(const struct fuzz_case *subject, int trial) {
  static const int first_sizes[] = {40, 0, 1, 2, -3, 3};
  static int p[ROWS];
  static void *rows[ROWS];
  size_t size = cell_sizes[cell];
  memcpy(arena, pools[cell][below(3) ? VARIED : FEW_VALUES] + below(POOL_SLACK) * size,
         ARENA_CELLS * size);

  struct input in = {.p = p, .rows = rows};
  in.n = trial < 6 ? first_sizes[trial] : 4 + below(37);
  in.count = in.n < 0 ? 0 : in.n;
  in.m = PICK(0, 1, 2, 3, 4, 5, 6, 7, 7);
  in.s = abs(PICK(in.m, in.m, in.m + 1, 16, in.m - 1, 1, 0));
  in.d = abs(PICK(0, 0, 1, 2, in.count - 1, in.count, in.count + 1, 48));
  in.a = arena + LENGTH * size;
  in.b = arena + place(&in, subject->apart, 3 * LENGTH) * size;
  in.c = arena + place(&in, subject->apart, 4 * LENGTH) * size;

  // Rows lie before `a` in half the trials, and at most 255 * 7 cells after their start.
  int row_spacing = abs(PICK(7, 7, in.m, in.m - 1)), rows_start = subject->apart ? 0 : below(2);
  fill_indices(p, in.count);
  for (int i = 0; i < ROWS; i++)
    rows[i] = arena + (rows_start * LENGTH + p[i] * row_spacing) * size;
  fill_indices(p, in.count);

  fuzz_forks_in_trial = 0;
  subject->run(&in);
  show_arena();
  show_bytes(p, sizeof p);
}

int main(int argc, char **argv) {
  for (enum cell kind = CELL_8; kind <= CELL_COMPLEX; kind++)
    for (enum pool pool = VARIED; pool < POOLS; pool++)
      pools[kind][pool] = make_pool(kind, pool);
  int first = argc > 1 ? atoi(argv[1]) : 0;
  for (const struct fuzz_case *subject = fuzz_cases; subject->run; subject++) {
    if (subject->number < first)
      continue;
    begin_case(subject->number);
    cell = subject->cell;
    fuzz_forks = 0;
    for (int trial = 0; trial < TRIALS; trial++)
      run_trial(subject, trial);
    printf("%d %016lx %d\n", subject->number, digest, fuzz_forks);
    fflush(stdout);
  }
  return 0;
}
