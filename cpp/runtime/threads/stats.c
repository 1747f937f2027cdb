// With PCC_STATS=1, prints at exit what each loop did. With PCC_STATS_FILE, adds that to a file.
#include "elf_tables.h"
#include "runtime.h"

#include <elf.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

enum { LONGEST_TEXT = 512, STANDARD_ERROR = 2, MOST_FAILURES = 1024 };

_Static_assert(REFUSALS <= sizeof((__pcc_site){0}.__entries) / sizeof(int64_t), "one count each");

static const char *const NAMES[REFUSALS] = {[TOO_EARLY] = "start-up",
                                            [ONE_THREAD] = "one-thread",
                                            [AFFINITY] = "affinity",
                                            [QUOTA] = "cpu-quota",
                                            [RANKS] = "mpi-ranks",
                                            [BUSY] = "busy-machine",
                                            [LOST_TIME] = "lost-time",
                                            [TAKEN] = "threads-in-use",
                                            [TRAPS] = "fp-traps",
                                            [GUARD] = "guard",
                                            [MEMORY] = "private-copies",
                                            [SAMPLE] = "sample",
                                            [NO_GAIN] = "no-gain",
                                            [SLOWER_COPY] = "slower-copy",
                                            [COSTLY_CHECKS] = "costly-checks",
                                            [FEW_TRIPS] = "few-trips",
                                            [NO_WORKERS] = "no-workers",
                                            [MAPPED_TWICE] = "mapped-twice",
                                            [FAULT_HANDLER] = "fault-handler",
                                            [WATCHED_ASSERT] = "watched-assert"};

// The linker defines these around the sites of the program or library, if it has any.
extern __pcc_site __start___pcc_sites[] IF_IN_THIS_LINK;
extern __pcc_site __stop___pcc_sites[] IF_IN_THIS_LINK;

bool __pcc_keeps_stats;
static int64_t started_at;
static long own_process, stream = STANDARD_ERROR;
// A copy, since the program may overwrite its environment.
static char file[LONGEST_TEXT] OUT_OF_THE_WAY;

// The priority puts this before the program's own constructors, and the report after its
// destructors.
__attribute__((constructor(101))) static void start_stats(void) {
  const char *value = getenv("PCC_STATS"), *path = getenv("PCC_STATS_FILE");
  // A program with more rights than its user must not write where that user says.
  if (path && strlen(path) < sizeof file && !__getauxval(AT_SECURE))
    memcpy(file, path, strlen(path));
  __pcc_keeps_stats = *file || (value && *value && strcmp(value, "0") != 0);
  if (__pcc_keeps_stats) {
    started_at = __pcc_wall_time();
    own_process = KERNEL(SYS_getpid);
  }
}

void __pcc_count(__pcc_site *site, Refusal refusal, int64_t nanoseconds) {
  __atomic_fetch_add(&site->__entries[refusal], 1, __ATOMIC_RELAXED);
  __atomic_fetch_add(&site->__nanoseconds, nanoseconds, __ATOMIC_RELAXED);
}

void __pcc_count_stages(__pcc_site *site, int64_t nanoseconds, int64_t in_order) {
  __atomic_fetch_add(&site->__staged_nanoseconds, nanoseconds, __ATOMIC_RELAXED);
  __atomic_fetch_add(&site->__ordered_nanoseconds, in_order, __ATOMIC_RELAXED);
}

// How often each check has failed. A thread takes an entry by setting its text. Past the last one,
// failures are counted only as `guard`.
static struct {
  const char *_Atomic text;
  const __pcc_site *_Atomic site;
  _Atomic long count;
} failures[MOST_FAILURES] OUT_OF_THE_WAY;

void __pcc_check_failed(__pcc_site *site, const char *failure, int counts_entry) {
  if (!__pcc_keeps_stats)
    return;
  if (counts_entry)
    __pcc_count(site, GUARD, 0);
  for (int index = 0; index < MOST_FAILURES; ++index) {
    const char *text = NULL;
    if (atomic_compare_exchange_strong(&failures[index].text, &text, failure))
      failures[index].site = site;
    else if (text != failure || failures[index].site != site)
      continue;
    ++failures[index].count;
    return;
  }
}

// The program may have closed `stderr`, or have its own `write` or `dprintf`.
__attribute__((format(printf, 1, 2))) static void say(const char *format, ...) {
  char text[LONGEST_TEXT];
  va_list values;
  va_start(values, format);
  vsnprintf(text, sizeof text, format, values);
  va_end(values);
  KERNEL(SYS_write, stream, text, strlen(text));
}

// Inlining and templates give one loop of the source several sites.
static bool are_one_loop(const __pcc_site *one, const __pcc_site *other) {
  return one->__line == other->__line && strcmp(one->__file, other->__file) == 0;
}

static void print_failures(const __pcc_site *site) {
  for (int index = 0; index < MOST_FAILURES; ++index)
    if (failures[index].site && are_one_loop(failures[index].site, site))
      say("; %ld failed: %s", failures[index].count, failures[index].text);
}

// Prints the sums of a loop's sites, at the first of them. Times are whole microseconds, since `%f`
// would follow the program's locale.
static void print_site(const __pcc_site *site) {
  long entries = 0, nanoseconds = 0, staged = 0, ordered = 0, counts[REFUSALS] = {0};
  for (const __pcc_site *each = __start___pcc_sites; each != __stop___pcc_sites; ++each) {
    if (!are_one_loop(each, site))
      continue;
    if (each < site)
      return;
    nanoseconds += each->__nanoseconds;
    staged += each->__staged_nanoseconds;
    ordered += each->__ordered_nanoseconds;
    for (int refusal = 0; refusal < REFUSALS; ++refusal) {
      counts[refusal] += each->__entries[refusal];
      entries += each->__entries[refusal];
    }
  }
  say("pcc: %s:%ld: %ld entries, %ld threaded, %ld us", site->__file, site->__line, entries,
      counts[ADMITTED], nanoseconds / 1000);
  if (staged) {
    long thousandths = (1000 * ordered + staged / 2) / staged;
    say("; %ld.%ld%% of %ld us in order", thousandths / 10, thousandths % 10, staged / 1000);
  }
  if (!entries)
    say("; never had enough work");
  for (int refusal = ADMITTED + 1; refusal < REFUSALS; ++refusal)
    if (counts[refusal])
      say("; %ld %s", counts[refusal], NAMES[refusal]);
  print_failures(site);
  say("\n");
}

__attribute__((destructor(101))) static void print_stats(void) {
  if (!__pcc_keeps_stats || KERNEL(SYS_getpid) != own_process)
    return;
  if (*file) {
    stream = KERNEL(SYS_open, file, O_WRONLY | O_APPEND | O_CLOEXEC);
    KERNEL(SYS_flock, stream, LOCK_EX); // other processes may end at the same time
  }
  int64_t inside = 0, elapsed = __pcc_wall_time() - started_at;
  for (const __pcc_site *site = __start___pcc_sites; site != __stop___pcc_sites; ++site) {
    print_site(site);
    inside += site->__nanoseconds;
  }
  say("pcc: total: %ld us of %ld us in these loops\n", inside / 1000, elapsed / 1000);
  if (*file)
    KERNEL(SYS_close, stream);
}
