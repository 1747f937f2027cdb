// The tightest limits on the way down to the process's group count, in either version.
// RUN: rm -rf %t.d && mkdir %t.d && cd %t.d && mkdir -p one two free fs/pod/app fs/cpu
// RUN: echo '0::/pod/app' > two/cgroup
// RUN: echo 'max 100000' > fs/pod/app/cpu.max && echo '260000 100000' > fs/pod/cpu.max
// RUN: printf '3:cpuset:/pod\n2:cpu,cpuacct:/hidden/by/the/container\n' > one/cgroup
// RUN: echo 120000 > fs/cpu/cpu.cfs_quota_us && echo 100000 > fs/cpu/cpu.cfs_period_us
// RUN: printf '3:cpuset:/pod\nnonsense\n0::/\n' > free/cgroup
// RUN: echo 40 > fs/pod/pids.max && echo max > fs/pod/app/pids.max
// RUN: echo '5:pids:/' >> one/cgroup && mkdir fs/pids && echo 7 > fs/pids/pids.max
// RUN: %clang %s %runtime -o %t && %t
#include "runtime.h"

#include <assert.h>
#include <limits.h>

int main(void) {
  assert(__pcc_quota("two/cgroup", "fs").cores == 3);
  assert(__pcc_quota("two/cgroup", "fs").tasks == 40);
  assert(__pcc_quota("one/cgroup", "fs").cores == 1);
  assert(__pcc_quota("one/cgroup", "fs").tasks == 7);
  assert(__pcc_quota("free/cgroup", "fs").cores == INT_MAX);
  assert(__pcc_quota("missing", "fs").cores == INT_MAX);
}
