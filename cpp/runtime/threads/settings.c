// The environment's wishes. A value that makes no sense counts as not set, and nothing is printed.
#include "process.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char *value_of(const char *name) {
  const char *value = getenv(name);
  return value ? value + strspn(value, " \t") : "";
}

// Of a list, the first number is the outermost level's. An empty text is not handed to the C
// library, whose code and tables for reading one cost more page faults than a short loop takes.
static int positive(const char *text) {
  return *text ? (int)least(greatest(strtol(text, NULL, 10), 0), INT_MAX) : 0;
}

static int64_t spin_time(void) {
  const char *time = value_of("KMP_BLOCKTIME"), *policy = value_of("OMP_WAIT_POLICY");
  if (!*time && !*policy)
    return MILLISECOND;
  if (*time >= '0' && *time <= '9')
    return positive(time) * (strstr(time, "us") ? MICROSECOND : MILLISECOND);
  if (strncasecmp(time, "infinit", 7) == 0 || strncasecmp(policy, "active", 6) == 0)
    return INT64_MAX;
  return strncasecmp(policy, "passive", 7) == 0 ? 0 : MILLISECOND;
}

Settings __pcc_settings(void) {
  return (Settings){.threads = positive(value_of("OMP_NUM_THREADS")),
                    .thread_limit = positive(value_of("OMP_THREAD_LIMIT")),
                    .spin_time = spin_time()};
}

CLOSE_AT_HAND bool __pcc_forces_threads(void) {
  static _Atomic int known = -1;
  if (known < 0)
    known = positive(value_of("PCC_FORCE_THREADS"));
  return known;
}

// Slurm lists the tasks of every node, as in `2(x3),1`.
static int slurm_ranks(void) {
  long node = positive(value_of("SLURM_NODEID"));
  for (char *rest = (char *)value_of("SLURM_STEP_TASKS_PER_NODE"); *rest; ++rest) {
    int ranks = positive(rest);
    rest += strspn(rest, "0123456789");
    node -= strncmp(rest, "(x", 2) == 0 ? positive(rest + 2) : 1;
    if (node < 0 || !(rest = strchr(rest, ',')))
      return ranks;
  }
  return 0;
}

// The launchers of Open MPI, MPICH and Intel MPI, MVAPICH, Cray and Slurm.
static int find_ranks(void) {
  static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                      "MV2_COMM_WORLD_LOCAL_SIZE", "PALS_LOCAL_SIZE"};
  for (size_t i = 0; i < sizeof names / sizeof *names; ++i)
    if (positive(value_of(names[i])))
      return positive(value_of(names[i]));
  return slurm_ranks();
}

int __pcc_ranks_on_node(void) {
  static _Atomic int known = -1;
  if (known < 0)
    known = find_ranks();
  return known;
}
