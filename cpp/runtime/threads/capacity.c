// How many cores the process can count on, and whether other work has them now. Only the
// region that has the threads asks.
#include "runtime.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

// The caller's stack may be small.
enum { LONGEST_PATH = 512, LONGEST_LIST = 2048 };
enum { FEW_CORES = 4 };
// How long what was read is trusted. The affinity is one system call, and the rest several files.
static const int64_t AFFINITY_LIFE = MILLISECOND, QUOTA_LIFE = 250 * MILLISECOND;

// The file's first two numbers, each 0 if it is missing or is a word such as `max`.
typedef struct {
  int64_t first, second;
} Numbers;

static Numbers read_numbers(char folder[LONGEST_PATH], const char *name) {
  char text[64], *rest = text;
  size_t length = strlen(folder);
  bool found =
      __pcc_append(folder, LONGEST_PATH, name) && __pcc_read_text(folder, text, sizeof text);
  folder[length] = '\0';
  int64_t first = found ? strtoll(text, &rest, 10) : 0;
  return (Numbers){first, first ? strtoll(rest, NULL, 10) : 0};
}

// Half a core more pays for one more thread.
static void limit_cores(Quota *quota, int64_t time, int64_t period) {
  if (time > 0 && period > 0)
    quota->cores = least(quota->cores, (time + period / 2) / period);
}

static void read_tasks(char *folder, Quota *quota) {
  int64_t most = read_numbers(folder, "/pids.max").first;
  quota->tasks = most > 0 ? least(quota->tasks, most) : quota->tasks;
}

static void read_first_version(char *folder, Quota *quota) {
  int64_t time = read_numbers(folder, "/cpu.cfs_quota_us").first; // -1 for no limit
  limit_cores(quota, time, time > 0 ? read_numbers(folder, "/cpu.cfs_period_us").first : 0);
}

static void read_second_version(char *folder, Quota *quota) {
  Numbers limit = read_numbers(folder, "/cpu.max");
  limit_cores(quota, limit.first, limit.second);
  read_tasks(folder, quota);
}

// A group's limit holds for all below it. In a container, the mount starts part of the way down.
static void read_along(const char *mounts, const char *controller, const char *group,
                       void (*read_group)(char *, Quota *), Quota *quota) {
  char folder[LONGEST_PATH];
  folder[0] = '\0';
  __pcc_append(folder, sizeof folder, mounts);
  __pcc_append(folder, sizeof folder, controller);
  char *below_mount = folder + strlen(folder);
  __pcc_append(folder, sizeof folder, strcmp(group, "/") == 0 ? "" : group);
  __pcc_append(folder, sizeof folder, "/");
  for (char *end; (end = strrchr(below_mount, '/'));) {
    *end = '\0';
    read_group(folder, quota);
  }
}

Quota __pcc_quota(const char *groups_file, const char *mounts) {
  char text[LONGEST_LIST];
  Quota quota = {INT_MAX, INT64_MAX};
  char *lines = __pcc_read_text(groups_file, text, sizeof text) ? text : NULL;
  for (char *line; (line = strsep(&lines, "\n"));) { // NUMBER:CONTROLLERS:GROUP
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    for (const char *name; line && (name = strsep(&controllers, ","));)
      if (!*name)
        read_along(mounts, "", line, read_second_version, &quota);
      else if (strcmp(name, "cpu") == 0)
        read_along(mounts, "/cpu", line, read_first_version, &quota);
      else if (strcmp(name, "pids") == 0)
        read_along(mounts, "/pids", line, read_tasks, &quota);
  }
  return quota;
}

// A launcher that gives each rank cores of its own has more itself. A script may stand between the
// two, so Open MPI's, Intel MPI's and Slurm's own word for it counts too.
static bool ranks_share_cores(const cpu_set_t *own) {
  cpu_set_t parents = {0};
  KERNEL(SYS_sched_getaffinity, KERNEL(SYS_getppid), sizeof parents, &parents);
  const char *slurm_masks = getenv("SLURM_CPU_BIND_LIST");
  return memcmp(own, &parents, sizeof parents) == 0 && !getenv("OMPI_MCA_orte_bound_at_launch") &&
         !getenv("I_MPI_PIN_INFO") && !(slurm_masks && strchr(slurm_masks, ','));
}

static Node node = {.quota = INT_MAX};
static int64_t quota_read_at;

void __pcc_refresh_quota(int64_t now) {
  if (!has_passed(QUOTA_LIFE, quota_read_at, now))
    return;
  Quota quota = __pcc_quota("/proc/self/cgroup", "/sys/fs/cgroup");
  node.quota = quota.cores;
  __pcc_terms.task_limit = least(quota.tasks, soft_limit(RLIMIT_NPROC));
  quota_read_at = now;
}

Node __pcc_node(int64_t now, bool is_brief) {
  static int64_t affinity_read_at;
  static uintptr_t reader;
  if (reader != own_thread() || has_passed(AFFINITY_LIFE, affinity_read_at, now)) {
    const cpu_set_t *allowed = __pcc_read_affinity();
    node.allowed = __pcc_count_cores(allowed);
    node.ranks = __pcc_ranks_on_node();
    node.online = node.ranks > 1 ? __pcc_online_cores() : 0;
    node.ranks_share_cores = node.ranks > 1 && ranks_share_cores(allowed);
    reader = own_thread();
    affinity_read_at = now;
  }
  // The quota takes a third of the first region's start to read, and cannot throttle a few threads
  // for part of one period. So then it waits for that region's end.
  if (quota_read_at || !is_brief || node.allowed > FEW_CORES)
    __pcc_refresh_quota(now);
  return node;
}

Capacity __pcc_share_of(Node node) {
  int64_t shared = least(node.ranks_share_cores ? node.allowed : node.online, node.quota);
  Capacity limits[] = {{node.allowed, AFFINITY},
                       {(int)node.quota, QUOTA},
                       {node.ranks > 1 ? (int)(shared / node.ranks) : INT_MAX, RANKS}};
  Capacity tightest = limits[0];
  for (size_t i = 1; i < sizeof limits / sizeof *limits; ++i)
    if (limits[i].cores < tightest.cores)
      tightest = limits[i];
  return tightest;
}

// The load is the whole host's, so it says nothing of a part of its cores.
int __pcc_idle_cores(void) {
  char text[128]; // LOAD LOAD LOAD RUNNABLE/ALL PID
  if (node.allowed < __pcc_online_cores() || !__pcc_read_text("/proc/loadavg", text, sizeof text))
    return INT_MAX;
  text[strcspn(text, "/")] = '\0';
  const char *runnable = strrchr(text, ' ');
  return runnable ? __pcc_online_cores() - (int)strtol(runnable, NULL, 10) : INT_MAX;
}
