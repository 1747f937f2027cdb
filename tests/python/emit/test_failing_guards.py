"""Loops that run on threads at one entry, and as written at a later one whose guard fails."""

from tests.twin_builds import assert_twins

PRELUDE = """
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#define N 90000
#define APART __attribute__((noinline))
static int a[N], b[N];
static void show(void) {
  unsigned hash = 0;
  for (int i = 0; i < N; i++)
    hash = hash * 31 + a[i] * 7 + b[i];
  printf("%u\\n", hash);
  memset(a, 0, sizeof a);
}
"""
LEFT_OVER = """
APART void by_a_step(const int *steps) {
  int t = -1;
  for (int round = 0; round < 2; round++) {
    int step = steps[round];
    for (int i = 0; i < N; i++) { // threads
      int taken = 0;
      for (int j = 0; j < 4 && taken < 9; j += step) taken++;
      if (step > 0) t = i;
      a[i] = t + taken;
    }
    show();
  }
}
APART void by_a_flag(int *flag, int *out) {
  int t = -1;
  for (int round = 0; round < 2; round++, flag = out) {
    for (int i = 0; i < N; i++) { // threads
      if (*flag) t = i;
      out[i] = 7;
      if (*flag) b[i] = t;
    }
    show();
  }
}
APART void in_an_array(int *flag, int *out) {
  int t[4] = {0};
  for (int round = 0; round < 2; round++, flag = out) {
    for (int i = 0; i < N; i++) { // threads
      if (*flag) for (int j = 0; j < 4; j++) t[j] = i + j;
      out[i] = 7;
      if (*flag) b[i] = t[0] + t[3];
    }
    show();
  }
}
APART void with_no_guard(void) {
  int t;
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < N; i++) { // threads
      if (b[i] & 1) t = b[i] * 3;
      a[i] = 1;
      if (b[i] & 1) a[i] += t;
    }
    show();
  }
}
int main(void) {
  int steps[] = {1, 0}, on = 1;
  by_a_step(steps);
  by_a_flag(&on, a);
  in_an_array(&on, a);
  with_no_guard();
}
"""
ERRNO = """
APART void watch(const int *status) {
  for (int i = 0; i < N; i++) { // threads
    b[i] = sqrt(fabs(i - 7.) - 0.5) > 9;
    a[i] = *status;
  }
  show();
}
APART void clear_and_watch(int *status) {
  for (int i = 0; i < N; i++) { // threads
    *status = 0;
    b[i] = sqrt(i % 100 - 0.5) > 9;
    a[i] = *status;
  }
  show();
}
int main(void) {
  int other = 3;
  watch(&other);
  errno = 0;
  watch(&errno);
  clear_and_watch(&other);
  clear_and_watch(&errno);
}
"""


def test_a_later_entry_finds_what_the_threads_left(shell):
    assert_twins(shell, {"main.c": PRELUDE + LEFT_OVER}, "$CC main.c -o p")


def test_a_pointer_may_lead_to_errno(shell):
    assert_twins(shell, {"main.c": PRELUDE + ERRNO}, "$CC main.c -lm -o p")
