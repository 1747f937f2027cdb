// Decides how many threads a loop gets. One region at a time has them, and with them the variables
// below and every ledger.
#include "runtime.h"

#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

// Starting the OpenMP library and its threads takes about 4 million cycles. One region of twice
// that repays it. Smaller ones may be the program's last, so they wait until they add up.
static const int64_t REPAYING_CYCLES = 8000000, WAITING_CYCLES = 60000000;
// In a program that has already run this long the start is hardly felt, so less work will do.
static const int64_t LONG_RUN = 25 * MILLISECOND, STARTUP_CYCLES = 4000000;
// Beside this much work, waiting a time slice for a core is nothing, so a busy machine is no reason
// to stay serial.
static const int64_t LONG_REGION_CYCLES = 200000000;
static const int64_t CAPACITY_LIFE = 250 * MILLISECOND;
// After a pause, a look at the machine is cheaper than a lost region. A passing process can mislead
// it, so it holds threads back only from the second setback on, and for longer with each.
static const int64_t LOOK_INTERVAL = 10 * MILLISECOND, FIRST_HOLD = 50 * MILLISECOND;

static atomic_bool threads_taken, threads_started;
static bool in_forked_child, count_is_chosen;
static int64_t work_before_start, capacity_expires_at, held_since;
static Capacity capacity;
// Waking a worker for the first regions is slow, and says nothing of the machine.
__pcc_ledger __pcc_machine = {.__credit = 2 * MILLISECOND};

// Only the forking thread lives on in a child, where starting others is not safe.
static void keep_child_serial(void) {
  in_forked_child = true;
  atomic_store(&threads_taken, true);
}

bool __pcc_take_threads(void) {
  return !atomic_load_explicit(&threads_taken, memory_order_relaxed) &&
         !atomic_exchange_explicit(&threads_taken, true, memory_order_acquire);
}

void __pcc_release_threads(void) {
  atomic_store_explicit(&threads_taken, false, memory_order_release);
}

bool __pcc_threads_are_idle(void) { return threads_started && !threads_taken; }

// If `main` ends in `pthread_exit`, the process lives until its last thread is gone. Idle workers
// never go, so they are dismissed then, and later loops stay serial.
static pthread_key_t main_thread_key;
static bool watching_main_thread;

static void dismiss_workers(void *unused) {
  while (!__pcc_take_threads()) {
    if (in_forked_child)
      return;
    nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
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

static void start_threads(void) {
  threads_started = true;
  count_is_chosen = getenv("OMP_NUM_THREADS");
  pthread_atfork(NULL, NULL, keep_child_serial);
}

static bool machine_is_busy(int64_t now) {
  if (now < __pcc_machine.__resume_at)
    return true;
  if (!__pcc_machine.__resume_at)
    return false;
  held_since = held_since ? held_since : now;
  int64_t hold = __pcc_machine.__setbacks < 2 ? 0 : FIRST_HOLD << (__pcc_machine.__setbacks - 2);
  bool busy = now - held_since < hold && __pcc_machine_is_full();
  __pcc_machine.__resume_at = busy ? now + LOOK_INTERVAL : 0;
  held_since = busy ? held_since : 0;
  return busy;
}

static bool is_worth_starting(int64_t work) {
  return work >= REPAYING_CYCLES || work_before_start >= WAITING_CYCLES ||
         (work_before_start + work >= STARTUP_CYCLES && __pcc_thread_time() >= LONG_RUN);
}

static Refusal weigh(__pcc_region *region) {
  if (!threads_started && !is_worth_starting(region->work)) {
    work_before_start += region->work;
    return TOO_EARLY;
  }
  int64_t now = region->opened_at = __pcc_wall_time();
  if (now >= capacity_expires_at) {
    capacity = __pcc_capacity();
    capacity_expires_at = now + CAPACITY_LIFE;
  }
  if (capacity.cores < 2)
    return capacity.limit;
  if (region->work < LONG_REGION_CYCLES && machine_is_busy(now))
    return BUSY;
  return now < region->site->__ledger.__resume_at ? LOST_TIME : ADMITTED;
}

Refusal __pcc_admit(__pcc_region *region) {
  Refusal refusal = region->forced ? ADMITTED : weigh(region);
  if (refusal)
    return refusal;
  region->timed = threads_started && !region->forced;
  if (!threads_started)
    start_threads();
  if (omp_in_parallel())
    return TAKEN;
  int threads = omp_get_max_threads();
  if (!region->forced && !count_is_chosen && threads > capacity.cores)
    threads = capacity.cores;
  if (threads < 2)
    return ONE_THREAD;
  if (!region->forced &&
      __pcc_is_better_serial(&region->site->__trial, threads, region->work, region->opened_at))
    return NO_GAIN;
  region->threads = threads;
  return ADMITTED;
}
