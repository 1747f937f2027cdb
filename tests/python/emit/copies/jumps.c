// A jump in a loop's header goes where it went.
#include <stdio.h>

#define N 1000
#define UNLESS(bad, jump) ({ if (bad) jump; 0; })
static int out[N];

static int rounds(void) {
  int done = 0;
  for (int round = 0; round < 6; round++) {
    for (int i = UNLESS(round == 1, continue); i < N; i++) // serial: early-exit
      out[i] += i;
    for (int i = UNLESS(round == 4, break); i < N; i++) // serial: early-exit
      out[i] += 2;
    done++;
  }
  return done;
}

static int through_switch(int n) {
  int done = 0, i;
  while (n--) {
    for (i = ({ switch (n) { case 1: continue; } 0; }); i < N; i++) // serial: early-exit
      out[i] += 3;
    for (i = ({ switch (n) { case 2: break; } 0; }); i < N; i++) // threaded
      out[i] += 5;
    done += printf("%d\n", n);
  }
  return done;
}

static int far_jumps(int n) {
  for (int i = UNLESS(n == 1, return 1); i < N; i++) // threaded
    out[i] += 7;
  for (int i = UNLESS(n == 2, goto out); i < N; i++) // threaded
    out[i] += 11;
  return 3;
out:
  return 2;
}

static int later_parts(int n) {
  int done = 0;
  for (int round = 0; round < 3; round++) {
    for (int i = 0; i < N + UNLESS(n == round, break); i++) // serial: early-exit
      out[i] += 13;
    for (int i = 0; i < N; i += 1 + UNLESS(n == round, break)) // serial: early-exit
      out[i] += 17;
    done++;
  }
  return done;
}

static void labels(void) {
  for (int i = 0; i < N; i++) // threaded
    out[i] += ({
      __label__ done;
      int value = 1;
      if (i & 1)
        goto done;
      value = 2;
    done:
      value;
    });
}

int main(void) {
  labels();
  printf("%d\n", rounds());
  printf("%d\n", through_switch(4));
  for (int n = 0; n < 3; n++)
    printf("%d\n", far_jumps(n));
  printf("%d\n", later_parts(1));
  printf("%d %d\n", out[0], out[N - 1]);
}
