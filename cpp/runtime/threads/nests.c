// Runs a restructured nest: checks its guard, and shares each phase among the threads.
#include "pcc_nest.h"
#include "runtime.h"

#include <errno.h>
#include <immintrin.h>
#include <string.h>
#include <time.h>

enum { SPINS = 2000, YIELDS = 200, NAP_NANOSECONDS = 50000 };
enum { MOST_LOOPS = 5, MOST_GRAINS = 1 << 30 };
// By `sharing`. A pipeline needs a few tasks for each thread to fill.
static const int64_t TASKS_PER_THREAD[] = {1, 8, 4};

typedef struct {
  _Alignas(CACHE_LINE) int64_t place;
} Progress;

typedef struct {
  __pcc_task *task;
  void *inputs;
  const __pcc_stretch *loops;
  int count, cut;              // of the loops: all, and the first few, which are cut into parts
  int64_t lengths[MOST_LOOPS]; // of those parts
  int64_t tasks, next;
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

static int64_t pieces(const __pcc_stretch *loop, int64_t length) {
  return greatest(quotient_up(loop->__to - loop->__from + 1, length), 0);
}

// Neighbouring tasks differ in the last loop that is cut, as neighbours in memory tend to.
static void find_part(const Phase *phase, int64_t number, __pcc_stretch *part) {
  for (int index = phase->count; index--;) {
    __pcc_stretch *own = &part[index];
    *own = phase->loops[index];
    if (index >= phase->cut)
      continue;
    int64_t length = phase->lengths[index], parts = pieces(own, length);
    own->__from += number % parts * length;
    own->__to = least(own->__from + length - 1, own->__to);
    number /= parts;
  }
}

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
    __pcc_stretch part[MOST_LOOPS];
    find_part(phase, number, part);
    __pcc_turn turn = {&__pcc_largest, NULL};
    if (phase->progress)
      turn = (__pcc_turn){number ? &phase->progress[number - 1].place : &__pcc_largest,
                          &phase->progress[number].place};
    phase->task(phase->inputs, part, turn);
  }
  __pcc_keep_errno(member, member->number);
}

// Equal tasks must fill over three quarters of their rounds. Others even out only if they are many.
static bool keep_busy(int64_t tasks, int64_t threads, int sharing) {
  if (sharing != __pcc_even)
    return 2 * tasks >= threads * TASKS_PER_THREAD[sharing];
  return 4 * tasks > 3 * quotient_up(tasks, threads) * threads;
}

// Into how many parts each of the tasks so far is best cut.
static int64_t parts_wanted(int64_t tasks, int64_t threads, int sharing) {
  for (int64_t rounds = TASKS_PER_THREAD[sharing];; ++rounds) {
    int64_t parts = rounds * threads / tasks;
    if (keep_busy(tasks * parts, threads, sharing))
      return parts;
  }
}

// A loop with too few values for the threads is cut into single grains, and the next is cut too.
static void cut_into_tasks(Phase *phase, int64_t threads, int64_t size, int sharing) {
  phase->tasks = 1;
  for (bool is_last = false; !is_last; ++phase->cut) {
    const __pcc_stretch *loop = &phase->loops[phase->cut];
    int64_t grains = pieces(loop, loop->__grain), length = loop->__grain;
    is_last = phase->cut + 1 == phase->count || keep_busy(phase->tasks * grains, threads, sharing);
    if (is_last)
      length *= quotient_up(grains, parts_wanted(phase->tasks, threads, sharing));
    if (sharing == __pcc_pipeline)
      length = least(length, size);
    phase->lengths[phase->cut] = length;
    phase->tasks *= pieces(loop, length);
  }
}

static bool run_on_threads(__pcc_region *region, Phase *phase, int64_t size, int sharing,
                           int64_t stack_use) {
  if (!__pcc_launch(region, 0, stack_use))
    return false;
  cut_into_tasks(phase, region->threads, size, sharing);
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
  phase->task(phase->inputs, phase->loops, (__pcc_turn){&__pcc_largest, &unread});
}

void __pcc_run_phase(__pcc_site *site, __pcc_task *task, void *inputs, const __pcc_stretch *loops,
                     int count, int64_t size, int sharing, int64_t work, int flags,
                     int64_t stack_use) {
  int64_t grains = work != 0;
  for (const __pcc_stretch *loop = loops; grains && loop < loops + count; ++loop)
    grains = least(grains * least(pieces(loop, loop->__grain), MOST_GRAINS), MOST_GRAINS);
  __pcc_region *region = grains > 1 ? __pcc_open(site, grains, work, flags) : NULL;
  Phase phase = {.task = task, .inputs = inputs, .loops = loops, .count = count};
  bool done = region && run_on_threads(region, &phase, size, sharing, stack_use);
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
