// Runs each case from the given number on, and prints its digest.
#include "support.h"

#include <errno.h>
#include <fenv.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TRIALS = 5 };

double reals[4 * CELLS];
unsigned words[4 * CELLS];
int board[BOARD];
unsigned long counter;
struct node nodes[NODES];
static jmp_buf trial_end;

void fail(int code) { longjmp(trial_end, code | 1); }

static void grow_tree(void) {
  memset(nodes, 0, sizeof nodes);
  int count = 1 + below(NODES), reach = PICK(2, 8, NODES);
  for (int next = 1; next < count; next++)
    for (int tries = 0; tries < 8; tries++) {
      int parent = next - 1 - below(next < reach ? next : reach);
      struct node **place = &nodes[parent].child[below(3)];
      if (!*place) {
        *place = &nodes[next];
        break;
      }
    }
  if (count > 1 && !below(3))
    nodes[0].child[2] = &nodes[count - 1];
  for (int each = 0; each < count; each++) {
    nodes[each].weight = below(2000) * 0.37 - 100;
    nodes[each].key = below(1000);
  }
}

static void run_trial(const struct fuzz_case *subject) {
  for (int cell = 0, limit = PICK(5, 1 << 30); cell < 4 * CELLS; cell++) {
    words[cell] = below(limit);
    reals[cell] = words[cell] % 4001 * 0.013 - 20;
  }
  memset(board, 0, sizeof board);
  counter = below(100);
  grow_tree();
  errno = PICK(0, EINTR);
  feclearexcept(FE_ALL_EXCEPT);
  fesetround(PICK(FE_TONEAREST, FE_TONEAREST, FE_UPWARD));
  int code = setjmp(trial_end);
  if (!code)
    subject->run();
  show_integer(errno);
  show_integer(fetestexcept(FE_ALL_EXCEPT));
  fesetround(FE_TONEAREST);
  show_integer(code);
  show_integer(counter);
  for (int cell = 0; cell < 4 * CELLS; cell++)
    show_real(reals[cell]);
  show_bytes(words, sizeof words);
  show_bytes(board, sizeof board);
  for (int each = 0; each < NODES; each++)
    show_integer(nodes[each].key);
}

int main(int argc, char **argv) {
  int first = argc > 1 ? atoi(argv[1]) : 0;
  for (const struct fuzz_case *subject = fuzz_cases; subject->run; subject++) {
    if (subject->number < first)
      continue;
    begin_case(subject->number);
    for (int trial = 0; trial < TRIALS; trial++)
      run_trial(subject);
    printf("%d %016lx 0\n", subject->number, digest);
    fflush(stdout);
  }
  return 0;
}
