// The tightest CPU quota on the way down to the process's group counts, in either version.
// RUN: rm -rf %t.d && mkdir %t.d && cd %t.d && mkdir -p one two free fs/pod/app fs/cpu
// RUN: echo '0::/pod/app' > two/cgroup
// RUN: echo 'max 100000' > fs/pod/app/cpu.max && echo '260000 100000' > fs/pod/cpu.max
// RUN: printf '3:cpuset:/pod\n2:cpu,cpuacct:/hidden/by/the/container\n' > one/cgroup
// RUN: echo 120000 > fs/cpu/cpu.cfs_quota_us && echo 100000 > fs/cpu/cpu.cfs_period_us
// RUN: printf '3:cpuset:/pod\nnonsense\n0::/\n' > free/cgroup
// RUN: %clang %s %runtime -o %t && %t
#include "runtime.h"

#include <assert.h>
#include <limits.h>

int main(void) {
  assert(__pcc_quota_cores("two", "fs") == 3);
  assert(__pcc_quota_cores("one", "fs") == 1);
  assert(__pcc_quota_cores("free", "fs") == INT_MAX);
  assert(__pcc_quota_cores("missing", "fs") == INT_MAX);
}
