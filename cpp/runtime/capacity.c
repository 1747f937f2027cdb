// How many cores the process can count on, and whether other work has them now. Only the
// region that has the threads asks, so buffers are static: the caller's stack may be small.
#include "runtime.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { TEXT_SIZE = 4096 };

// By system calls, since a program may define its own `open` or `read`.
static bool read_text(const char *folder, const char *name, char text[TEXT_SIZE]) {
  static char path[PATH_MAX];
  if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
    return false;
  long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return false;
  long length = syscall(SYS_read, file, text, TEXT_SIZE - 1);
  syscall(SYS_close, file);
  text[length > 0 ? length : 0] = '\0';
  return length > 0;
}

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

// Version 2 has `QUOTA PERIOD` or `max PERIOD` in one file; version 1 has two, and -1 for no limit.
static int64_t quota_in(const char *folder) {
  static char text[TEXT_SIZE];
  char *rest = NULL;
  int64_t quota = 0, period = 0;
  if (read_text(folder, "cpu.max", text)) {
    quota = strtoll(text, &rest, 10);
    period = strtoll(rest, NULL, 10);
  } else if (read_text(folder, "cpu.cfs_quota_us", text)) {
    quota = strtoll(text, NULL, 10);
    period = read_text(folder, "cpu.cfs_period_us", text) ? strtoll(text, NULL, 10) : 0;
  }
  // Half a core more pays for one more thread.
  return quota > 0 && period > 0 ? (quota + period / 2) / period : INT_MAX;
}

// A group's limit holds for all below it. In a container, the mount starts part of the way down.
static int64_t quota_along(const char *mount, const char *group) {
  static char folder[PATH_MAX];
  snprintf(folder, sizeof folder, "%s%s/", mount, group);
  int64_t cores = INT_MAX;
  for (char *end; (end = strrchr(folder + strlen(mount), '/'));) {
    *end = '\0';
    cores = least(cores, quota_in(folder));
  }
  return cores;
}

static bool lists_cpu(char *controllers) {
  for (const char *name; (name = strsep(&controllers, ","));)
    if (strcmp(name, "cpu") == 0)
      return true;
  return false;
}

int __pcc_quota_cores(const char *own_process, const char *mounts) {
  static char text[TEXT_SIZE], first_version[PATH_MAX];
  snprintf(first_version, sizeof first_version, "%s/cpu", mounts);
  int64_t cores = INT_MAX;
  char *lines = read_text(own_process, "cgroup", text) ? text : NULL;
  for (char *line; (line = strsep(&lines, "\n"));) { // NUMBER:CONTROLLERS:GROUP
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    if (line && !*controllers)
      cores = least(cores, quota_along(mounts, line));
    else if (line && lists_cpu(controllers))
      cores = least(cores, quota_along(first_version, line));
  }
  return (int)cores;
}

// The launchers of Open MPI, MPICH and Intel MPI, MVAPICH, Cray and Slurm.
static int ranks_on_node(void) {
  static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                      "MV2_COMM_WORLD_LOCAL_SIZE", "PALS_LOCAL_SIZE",
                                      "SLURM_STEP_TASKS_PER_NODE"};
  for (size_t i = 0; i < sizeof names / sizeof *names; ++i) {
    const char *value = getenv(names[i]);
    long ranks = value ? strtol(value, NULL, 10) : 0;
    if (ranks > 0)
      return (int)least(ranks, INT_MAX);
  }
  return 1;
}

static int online_cores(void) {
  static int cores;
  return cores ? cores : (cores = (int)sysconf(_SC_NPROCESSORS_ONLN));
}

// Where libomp binds threads, the caller's mask is its own place, and libomp has counted the rest.
static int allowed_cores(void) {
  cpu_set_t mask;
  const char *binding = getenv("OMP_PROC_BIND");
  bool bound = (binding && strcasecmp(binding, "false") != 0) || getenv("OMP_PLACES") ||
               getenv("KMP_AFFINITY") || getenv("GOMP_CPU_AFFINITY");
  return bound || sched_getaffinity(0, sizeof mask, &mask) ? INT_MAX : CPU_COUNT(&mask);
}

Capacity __pcc_capacity(void) {
  int quota = __pcc_quota_cores("/proc/self", "/sys/fs/cgroup"), ranks = ranks_on_node();
  Capacity limits[] = {{allowed_cores(), AFFINITY},
                       {quota, QUOTA},
                       {ranks > 1 ? online_cores() / ranks : INT_MAX, RANKS}};
  Capacity tightest = limits[0];
  for (size_t i = 1; i < sizeof limits / sizeof *limits; ++i)
    if (limits[i].cores < tightest.cores)
      tightest = limits[i];
  return tightest;
}

bool __pcc_machine_is_full(void) {
  static char text[TEXT_SIZE]; // LOAD LOAD LOAD RUNNABLE/ALL PID
  char *slash = read_text("/proc", "loadavg", text) ? strchr(text, '/') : NULL;
  if (!slash)
    return false;
  *slash = '\0';
  const char *runnable = strrchr(text, ' ');
  return runnable && strtol(runnable, NULL, 10) >= online_cores();
}
