// Runs a restructured nest: checks its guard, and shares each phase among the threads.
#include "pcc_nest.h"
#include "runtime.h"

#include <errno.h>
#include <immintrin.h>
#include <string.h>
#include <time.h>

enum { SPINS = 2000, YIELDS = 200, NAP_NANOSECONDS = 50000 };
// By `sharing`. A pipeline needs a few tasks for each thread to fill.
static const int64_t TASKS_PER_THREAD[] = {1, 8, 4};

typedef struct {
  _Alignas(CACHE_LINE) int64_t place;
} Progress;

typedef struct {
  __pcc_task *task;
  void *inputs;
  int64_t from, to, length, tasks, next;
  Progress *progress; // of each task of a pipeline
} Phase;

void __pcc_idle(int64_t round) {
  if (round < SPINS)
    _mm_pause();
  else if (round < SPINS + YIELDS)
    KERNEL(SYS_sched_yield);
  else
    KERNEL(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NANOSECONDS});
}

void __pcc_domain_error(void) { errno = EDOM; }

static int64_t quotient_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Tasks are taken in order, so the one that a pipeline's task waits for is always running. A region
// that insists on threads deals them out: else one could finish them all, and hide a race.
static int64_t next_task(const __pcc_member *member, Phase *phase, int64_t last) {
  if (member->region->insists)
    return last < 0 ? member->number : last + member->region->threads;
  return __atomic_fetch_add(&phase->next, 1, __ATOMIC_RELAXED);
}

static void take_tasks(__pcc_member *member, void *shared) {
  Phase *phase = shared;
  for (int64_t number = -1; (number = next_task(member, phase, number)) < phase->tasks;) {
    int64_t from = phase->from + number * phase->length;
    __pcc_turn turn = {&__pcc_largest, NULL};
    if (phase->progress)
      turn = (__pcc_turn){number ? &phase->progress[number - 1].place : &__pcc_largest,
                          &phase->progress[number].place};
    phase->task(phase->inputs, from, __pcc_lesser(from + phase->length - 1, phase->to), turn);
  }
  __pcc_keep_errno(member, member->number);
}

static bool run_on_threads(__pcc_region *region, Phase *phase, int64_t grain, int64_t size,
                           int sharing, int64_t stack_use) {
  if (!__pcc_launch(region, 0, stack_use))
    return false;
  int64_t values = phase->to - phase->from + 1;
  phase->length = quotient_up(values, region->threads * TASKS_PER_THREAD[sharing] * grain) * grain;
  if (sharing == __pcc_pipeline)
    phase->length = __pcc_lesser(phase->length, size);
  phase->tasks = quotient_up(values, phase->length);
  if (sharing == __pcc_pipeline) {
    phase->progress = __pcc_allocate(phase->tasks * sizeof(Progress));
    if (!phase->progress)
      return false;
    for (int64_t number = 0; number < phase->tasks; ++number)
      phase->progress[number].place = INT64_MIN;
  }
  __pcc_fork(region, take_tasks, phase);
  __pcc_free(phase->progress);
  return true;
}

static void run_whole(void *shared) {
  const Phase *phase = shared;
  int64_t unread;
  phase->task(phase->inputs, phase->from, phase->to, (__pcc_turn){&__pcc_largest, &unread});
}

void __pcc_run_phase(__pcc_site *site, __pcc_task *task, void *inputs, int64_t from, int64_t to,
                     int64_t grain, int64_t size, int sharing, int64_t work, int flags,
                     int64_t stack_use) {
  int64_t grains = quotient_up(to - from + 1, grain);
  __pcc_region *region = work && grains > 1 ? __pcc_open(site, grains, work, flags) : NULL;
  Phase phase = {.task = task, .inputs = inputs, .from = from, .to = to};
  bool done = region && run_on_threads(region, &phase, grain, size, sharing, stack_use);
  if (region)
    __pcc_close(region);
  if (!done)
    __pcc_call_with_room(stack_use, run_whole, &phase);
}

// Whether the arrays are the distinct memory that the proof took them for.
int __pcc_may_reorder(const __pcc_extent *extents, int count) {
  // A trap must come from the first iteration that raises it.
  if (__pcc_traps(__pcc_float_state()))
    return 0;
  int caller_errno = errno;
  __pcc_region ranges = {0};
  int64_t owner = 0, bytes = 0; // a byte takes about a cycle, or more
  for (const __pcc_extent *each = extents; each < extents + count; ++each) {
    int64_t base = (int64_t)each->__base;
    bytes += (each->__high - each->__low) * greatest(each->__rows, 1);
    if (!each->__rows)
      __pcc_claim(&ranges, base + each->__low, base + each->__high, owner++, (int)each->__writes);
    else
      __pcc_claim(&ranges, base, base + each->__rows * each->__row_step, owner++, false);
    for (int64_t row = 0; row < each->__rows; ++row) {
      int64_t start;
      memcpy(&start, each->__base + row * each->__row_step, sizeof start);
      __pcc_claim(&ranges, start + each->__low, start + each->__high, owner++, (int)each->__writes);
    }
  }
  int apart = __pcc_disjoint(&ranges) && !__pcc_may_be_mapped_twice(bytes);
  __pcc_free(ranges.claims.items);
  errno = caller_errno;
  return apart;
}
