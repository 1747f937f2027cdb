// Decides whether a loop gets threads, cuts it into blocks, and leaves the calling thread as the
// serial loop would have.
#include "runtime.h"

#include <errno.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { FIXED_BLOCKS = 128, MIN_DYNAMIC_SHARE = 4, MAX_DYNAMIC_SHARE = 32 };
// Taking a block costs little beside this much work.
enum { DYNAMIC_BLOCK_CYCLES = 60000 };
// Starting the OpenMP library and its threads takes about a millisecond.
static const int64_t STARTUP_CYCLES = 4000000;
enum { SHORT_REGION_CYCLES = 1000000, USUAL_SPREAD_NANOSECONDS = 100000 };
// libomp's idle threads would spin for 200 ms.
enum { SPIN_MILLISECONDS = 1 };

// One region at a time has the threads, and with them the variables below and every ledger.
static atomic_bool threads_taken;
static bool threads_started, in_forked_child, spinning_is_chosen;
static int64_t work_before_start;
static __pcc_ledger machine;

// Only the forking thread lives on in a child, where starting others is not safe.
static void keep_child_serial(void) {
  in_forked_child = true;
  atomic_store(&threads_taken, true);
}

static bool take_threads(void) {
  return !atomic_load_explicit(&threads_taken, memory_order_relaxed) &&
         !atomic_exchange_explicit(&threads_taken, true, memory_order_acquire);
}

static void release_threads(void) {
  atomic_store_explicit(&threads_taken, false, memory_order_release);
}

// If `main` ends in `pthread_exit`, the process lives until its last thread is gone. Idle workers
// never go, so they are dismissed then, and later loops stay serial.
static pthread_key_t main_thread_key;
static bool watching_main_thread;

static void dismiss_workers(void *unused) {
  while (!take_threads()) {
    if (in_forked_child)
      return;
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
  }
  // libomp obeys only a thread that it knows, and the first call introduces this one.
  if (threads_started && __kmpc_global_thread_num(NULL) >= 0)
    __kmpc_pause_resource(omp_pause_hard);
}

__attribute__((constructor)) static void watch_main_thread(void) {
  watching_main_thread =
      gettid() == getpid() && !pthread_key_create(&main_thread_key, dismiss_workers);
  if (watching_main_thread)
    pthread_setspecific(main_thread_key, &main_thread_key);
}

__attribute__((destructor)) static void stop_watching_main_thread(void) {
  if (watching_main_thread)
    pthread_key_delete(main_thread_key);
}

static int threads_worth_using(__pcc_region *region) {
  region->timed = threads_started && !region->forced;
  if (!threads_started) {
    if (!region->forced && region->work < STARTUP_CYCLES - work_before_start) {
      work_before_start += region->work;
      return 1;
    }
    threads_started = true;
    spinning_is_chosen = getenv("KMP_BLOCKTIME") || getenv("OMP_WAIT_POLICY");
    pthread_atfork(NULL, NULL, keep_child_serial);
  }
  if (region->timed) {
    region->opened_at = __pcc_wall_time();
    if (region->opened_at < machine.__resume_at ||
        region->opened_at < region->site->__ledger.__resume_at)
      return 1;
  }
  return omp_in_parallel() ? 1 : omp_get_max_threads();
}

static void restore_caller(const __pcc_region *region) {
  __pcc_set_float_state(region->caller_state);
  errno = region->caller_errno;
}

__pcc_region *__pcc_open(__pcc_site *site, int64_t trips, int64_t work, int flags) {
  __pcc_region opened = {.site = site,
                         .trips = trips,
                         .work = work,
                         .flags = flags,
                         .threads = 1,
                         .caller_errno = errno,
                         .caller_state = __pcc_float_state()};
  // A trap must come from the first iteration that raises it.
  if (__pcc_traps(opened.caller_state))
    return NULL;
  if (flags & __pcc_forced)
    opened.forced =
        __atomic_fetch_add(&site->__forced_entries, 1, __ATOMIC_RELAXED) < __pcc_forced_limit;
  if (take_threads()) {
    opened.threads = threads_worth_using(&opened);
    opened.owns_threads = opened.threads > 1;
    if (!opened.owns_threads)
      release_threads();
  }

  __pcc_region *region = opened.owns_threads || flags & __pcc_fixed ? malloc(sizeof opened) : NULL;
  if (region)
    *region = opened;
  else if (opened.owns_threads)
    release_threads();
  if (region && region->owns_threads && !spinning_is_chosen) {
    region->caller_blocktime = kmp_get_blocktime();
    kmp_set_blocktime(SPIN_MILLISECONDS);
  }
  restore_caller(&opened);
  return region;
}

static int64_t blocks_per_thread(const __pcc_region *region) {
  if (!(region->flags & __pcc_dynamic))
    return 1;
  int64_t share = region->work / DYNAMIC_BLOCK_CYCLES / region->threads;
  if (share < MIN_DYNAMIC_SHARE)
    return MIN_DYNAMIC_SHARE;
  return share < MAX_DYNAMIC_SHARE ? share : MAX_DYNAMIC_SHARE;
}

static bool cut_into_blocks(__pcc_region *region) {
  bool fixed = region->flags & __pcc_fixed;
  // Fixed blocks must not depend on how often the loop has run, either.
  region->forced |= fixed && region->flags & __pcc_forced;
  region->blocks = FIXED_BLOCKS;
  if (!__pcc_fit_buffers(region))
    return false;
  if (!fixed)
    region->blocks = region->threads * blocks_per_thread(region);
  if (region->blocks > region->trips)
    region->blocks = region->trips;
  if (region->threads > region->blocks)
    region->threads = (int)region->blocks;
  return true;
}

int64_t __pcc_launch(__pcc_region *region, int64_t record_size) {
  if (!cut_into_blocks(region) || !__pcc_copy_buffers(region))
    return 0;
  region->record_size = (record_size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
  size_t workers_size = region->threads * sizeof(Worker);
  region->workers = aligned_alloc(CACHE_LINE, workers_size + region->blocks * region->record_size);
  if (!region->workers)
    return 0;
  memset(region->workers, 0, workers_size);
  // This is what a `num_threads` clause does, but clang would put the inner call at the top of the
  // user's function, where it would start libomp and slow down every small loop.
  __kmpc_push_num_threads(NULL, __kmpc_global_thread_num(NULL), region->threads);
  return region->blocks;
}

// Reading a thread's processor time is a system call, too slow for a short region.
static bool is_short(const __pcc_region *region) { return region->work < SHORT_REGION_CYCLES; }

static int64_t busy_clock(const __pcc_region *region) {
  return is_short(region) ? __pcc_wall_time() : __pcc_thread_time();
}

void __pcc_enter(__pcc_region *region) {
  int thread = __kmpc_bound_thread_num(NULL);
  Worker *worker = &region->workers[thread];
  if (thread) {
    __pcc_refuse_signals();
    __pcc_clear_x87_flags();
  }
  worker->own_state = __pcc_float_state();
  __pcc_set_float_state(region->caller_state);
  if (region->timed)
    worker->busy_time = -busy_clock(region);
}

void __pcc_leave(__pcc_region *region) {
  Worker *worker = &region->workers[__kmpc_bound_thread_num(NULL)];
  if (region->timed)
    worker->busy_time += busy_clock(region);
  worker->raised_flags = __pcc_float_flags();
  __pcc_set_float_state(worker->own_state);
}

int64_t __pcc_first_trip(const __pcc_region *region, int64_t block) {
  int64_t longer_blocks = region->trips % region->blocks;
  return region->trips / region->blocks * block + (block < longer_blocks ? block : longer_blocks);
}

int64_t __pcc_begin_block(__pcc_region *region, int64_t block) {
  errno = 0;
  return region->trips / region->blocks + (block < region->trips % region->blocks);
}

void __pcc_end_block(__pcc_region *region, int64_t block) {
  int value = errno;
  if (!value)
    return;
  Worker *worker = &region->workers[__kmpc_bound_thread_num(NULL)];
  if (block >= worker->errno_block) {
    worker->errno_block = block;
    worker->errno_value = value;
  }
}

char *__pcc_record(__pcc_region *region, int64_t block) {
  return (char *)(region->workers + region->threads) + block * region->record_size;
}

// The processor time that the blocks took.
static int64_t total_busy_time(const __pcc_region *region) {
  // By the wall clock, a thread that took far longer than another was waiting for a core.
  int64_t limit = INT64_MAX, total = 0;
  for (int thread = 0; is_short(region) && thread < region->threads; ++thread) {
    int64_t plausible = 2 * region->workers[thread].busy_time + USUAL_SPREAD_NANOSECONDS;
    limit = plausible < limit ? plausible : limit;
  }
  for (int thread = 0; thread < region->threads; ++thread)
    total += region->workers[thread].busy_time < limit ? region->workers[thread].busy_time : limit;
  return total;
}

static void gather_workers(__pcc_region *region) {
  int64_t errno_block = -1;
  for (int thread = 0; thread < region->threads; ++thread) {
    const Worker *worker = &region->workers[thread];
    region->caller_state.sse |= worker->raised_flags;
    if (worker->errno_value && worker->errno_block > errno_block) {
      errno_block = worker->errno_block;
      region->caller_errno = worker->errno_value;
    }
  }
}

void __pcc_close(__pcc_region *region) {
  bool launched = region->workers != NULL;
  int64_t busy_time = 0;
  if (launched) {
    busy_time = total_busy_time(region);
    gather_workers(region);
    __pcc_combine_buffers(region);
  }
  if (region->owns_threads && !spinning_is_chosen)
    kmp_set_blocktime(region->caller_blocktime);
  __pcc_free_buffers(region);
  free(region->claims.items);
  free(region->workers);

  if (region->owns_threads && region->timed) {
    // Threads share caches and memory, so one alone would have taken less than their sum.
    int64_t now = __pcc_wall_time();
    int64_t gain = busy_time - busy_time / 8 - (now - region->opened_at);
    __pcc_book(&region->site->__ledger, gain, now);
    if (launched)
      __pcc_book(&machine, gain, now);
  }
  if (region->owns_threads)
    release_threads();
  __pcc_region closed = *region;
  free(region);
  restore_caller(&closed);
}
