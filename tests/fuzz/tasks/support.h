// What generated recursions work on. All of it is in the digest after each trial.
#pragma once
#include "digest.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { CELLS = 8192, NODES = 2048, BOARD = 64 };

struct node {
  struct node *child[3];
  double weight;
  long key;
};

extern double reals[4 * CELLS];
extern unsigned words[4 * CELLS];
extern int board[BOARD];
extern unsigned long counter;
// A tree, in which a node may have two parents.
extern struct node nodes[NODES];

__attribute__((noreturn)) void fail(int code); // ends the trial

struct fuzz_case {
  int number;
  void (*run)(void);
};
extern const struct fuzz_case fuzz_cases[]; // ends with a null `run`

#ifdef __cplusplus
}
#endif
