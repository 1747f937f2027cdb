// The second file of threaded.c and refused.c.
#include "library.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

double shared_work[8];
long running_total;

double churn(double x) {
  for (int round = 0; round < 200; round++)
    x = x * 0.75 + 1 / (1 + x * x);
  return x + round(x);
}

void fill(double *row, int n, double x) {
  for (int j = 0; j < n; j++)
    row[j] = x + j * 0.1;
}

void advance(double *state) { *state = *state * 1.25 + 0.5; }

void stop_at_40(int *bound, int i) {
  if (i == 40)
    *bound = 0;
}

double checked_root(double x) {
  if (x > 1e30) {
    fprintf(stderr, "%g is too large\n", x);
    exit(3);
  }
  return sqrt(x);
}

double ticket(void) {
  static long next;
  return next++;
}

double with_own_work(double x) {
  static double work[8];
  fill(work, 8, x);
  return work[7];
}

void fill_shared(double x) { fill(shared_work, 8, x); }
double total_so_far(void) { return running_total; }

static double *remembered;
void remember(double *row) { remembered = row; }
void fill_remembered(double x) { fill(remembered, 8, x); }

double grumble(double x) {
  if (x < 0)
    puts("negative");
  return x;
}

double tally(double x) {
  static int negatives;
  return x < 0 ? ++negatives : x;
}

double errno_after(double x) { return x < 0 ? errno : x; }
double thread_mark(double x) { return x < 0 ? (double)pthread_self() : x; }
