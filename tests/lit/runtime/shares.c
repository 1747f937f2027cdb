// A rank's share of the cores, on nodes that the test machine is not.
// RUN: %clang %s %runtime -o %t
// RUN: env 'SLURM_STEP_TASKS_PER_NODE=2(x3),1,5' SLURM_NODEID=2 %t 2
// RUN: env 'SLURM_STEP_TASKS_PER_NODE=2(x3),1,5' SLURM_NODEID=3 %t 1
// RUN: env 'SLURM_STEP_TASKS_PER_NODE=2(x3),1,5' SLURM_NODEID=4 %t 5
// RUN: env SLURM_STEP_TASKS_PER_NODE=1,2 SLURM_NODEID=1 MPI_LOCALNRANKS=7 %t 7
#include "runtime.h"

#include <assert.h>
#include <stdlib.h>

static int cores(int allowed, int ranks, bool shared, int quota) {
  return __pcc_share_of((Node){allowed, 64, ranks, shared, quota}).cores;
}

int main(int argc, char **argv) {
  assert(__pcc_ranks_on_node() == atoi(argv[1]));
  assert(cores(64, 4, true, 999) == 16);
  assert(cores(2, 2, true, 999) == 1 && "two ranks in a set of two cores");
  assert(cores(8, 4, false, 999) == 8 && "each is bound to its own");
  assert(cores(32, 8, false, 999) == 8 && "several are bound to each socket");
  assert(cores(64, 2, true, 4) == 2 && "they share the quota too");
  assert(cores(64, 0, false, 4) == 4);
}
