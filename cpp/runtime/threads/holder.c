// Which thread holds the workers, and what becomes of them when that thread is interrupted, when a
// thread ends, and when the library is unloaded.
#include "elf_tables.h"
#include "pool.h"

#include <pthread.h>
#include <stdatomic.h>

// Under a limit on processes, this is the part of it that may stay ours between regions.
enum { LIMIT_PER_KEPT_WORKER = 16 };

// Threaded loops read it too, through a declaration that any dialect of C accepts.
_Alignas(CACHE_LINE) _Atomic uintptr_t holder __asm__("__pcc_holder");
static const void *holders_frame;
static bool is_standing_in;
// The holder's signals are blocked while it has the workers and no stand-in, so that no handler can
// jump out unseen.
static bool is_deaf;
static Signals holders_mask;
// The kernel's number of a holder that has entered a handler and not returned from it.
static _Atomic long interrupted_task;
static _Atomic int reclaims;
void (*_Atomic __pcc_on_interruption)(bool has_ended);

// Idle workers would keep the process alive, so they end with a thread that is watched for that.
static pthread_key_t watch;
static bool has_watch, is_unloading;
static _Atomic long watched_process;

static void turn_deaf(void) {
  if (!is_deaf && __pcc_may_have_handlers()) {
    holders_mask = set_mask(SIG_BLOCK, PROGRAMS_SIGNALS);
    is_deaf = true;
  }
}

static void enter_handler(int number, void *details, void *context);

static void interrupt(void *unused) {
  if (interrupted_task)
    return;
  Signals mask = set_mask(SIG_BLOCK, PROGRAMS_SIGNALS);
  __pcc_stand_down(enter_handler);
  __pcc_park_workers();
  if (__pcc_on_interruption)
    __pcc_on_interruption(false);
  interrupted_task = KERNEL(SYS_gettid);
  set_mask(SIG_SETMASK, mask);
}

// The program's handler may free the loop's arrays, exit or jump away. So it runs with the workers
// parked and with its own handlers back in place, as it would beside a serial loop.
static void enter_handler(int number, void *details, void *context) {
  Handler *programs = __pcc_programs_handler(number);
  if (holder != own_thread() || !is_standing_in || interrupted_task) {
    programs(number, details, context);
    return;
  }
  int reclaims_before = reclaims;
  interrupt(NULL);
  programs(number, details, context);
  set_mask(SIG_BLOCK, PROGRAMS_SIGNALS); // until the kernel restores the interrupted code's
  if (reclaims != reclaims_before) // see `can_come_back`; no result is better than a wrong one
    __builtin_trap();
  interrupted_task = 0;
  __pcc_stand_in(enter_handler, 0);
  if (__pcc_on_interruption)
    __pcc_on_interruption(true);
  __pcc_unpark_workers();
}

// Whether an interrupted region may yet go on. It cannot once its thread has ended, or has left the
// handler and runs on the same stack again.
static bool can_come_back(long task) {
  if (task != KERNEL(SYS_gettid))
    return KERNEL(SYS_tgkill, KERNEL(SYS_getpid), task, 0) == 0;
  return __pcc_program(MAKES_STACKS) || !__pcc_shares_threads_stack(holders_frame) ||
         __pcc_may_be_in_handler(set_mask(SIG_BLOCK, 0));
}

static bool reclaim(void) {
  long task = interrupted_task;
  if (!task || __pcc_is_forked_child() || can_come_back(task) ||
      !atomic_compare_exchange_strong(&interrupted_task, &task, 0))
    return false;
  ++reclaims;
  __pcc_on_interruption = NULL;
  holder = own_thread();
  is_standing_in = false;
  __pcc_dismiss_workers();
  return true;
}

bool __pcc_threads_are_taken(void) { return holder && !interrupted_task; }

bool __pcc_take_threads(void) {
  if (__pcc_threads_are_taken())
    return false;
  bool blocks = __pcc_may_have_handlers(), is_reclaimed = reclaim();
  Signals mask = blocks ? set_mask(SIG_BLOCK, PROGRAMS_SIGNALS) : 0;
  uintptr_t nobody = 0;
  // A forked child has no workers, and starting some is not safe there. So they stay taken.
  if (!(is_reclaimed || atomic_compare_exchange_strong(&holder, &nobody, own_thread())) ||
      __pcc_is_forked_child()) {
    if (blocks)
      set_mask(SIG_SETMASK, mask);
    return false;
  }
  note_acquire(&holder);
  holders_frame = __builtin_frame_address(0);
  holders_mask = mask;
  is_deaf = blocks;
  return true;
}

bool __pcc_watch_handlers(int64_t work) {
  if (!__pcc_program(HANDLES_SIGNALS))
    return true;
  // The handler of a worker's fault would jump to the caller's stack, on the worker's thread.
  if (__pcc_program(JUMPS) && __pcc_handles_faults())
    return false;
  is_standing_in = true;
  __pcc_stand_in(enter_handler, work);
  if (is_deaf) {
    is_deaf = false;
    set_mask(SIG_SETMASK, holders_mask);
  }
  return true;
}

static void end_with_watched_thread(void *unused) {
  watched_process = 0;
  if (__pcc_take_threads()) {
    __pcc_dismiss_workers();
    __pcc_release_threads();
  }
}

static bool watch_own_thread(void) {
  has_watch = has_watch || !pthread_key_create(&watch, end_with_watched_thread);
  if (has_watch && !pthread_setspecific(watch, &watch))
    watched_process = KERNEL(SYS_getpid);
  return watched_process;
}

static bool are_workers_watched(void) {
  return !__pcc_worker_count() || watched_process == __pcc_workers_process();
}

// Ends the workers if the program could miss what they hold. A handler must leave that for later.
static bool settle_workers(void) {
  bool may_stay = !is_unloading && !__pcc_program(NEEDS_TO_BE_ALONE) && !__pcc_memory_is_tight() &&
                  __pcc_worker_count() <= __pcc_terms.task_limit / LIMIT_PER_KEPT_WORKER;
  if (may_stay && are_workers_watched())
    return true;
  if (__pcc_may_be_in_handler(is_deaf ? holders_mask : set_mask(SIG_BLOCK, 0)))
    return false;
  if (!may_stay || !watch_own_thread())
    __pcc_dismiss_workers();
  return true;
}

void __pcc_release_threads(void) {
  bool is_settled;
  do {
    if (is_standing_in) {
      turn_deaf();
      __pcc_stand_down(enter_handler);
      is_standing_in = false;
    }
    is_settled = !__pcc_worker_count() || settle_workers();
    bool was_deaf = is_deaf;
    Signals mask = holders_mask;
    is_deaf = false;
    note_release(&holder);
    holder = 0;
    if (was_deaf)
      set_mask(SIG_SETMASK, mask);
    // The watched thread may have ended just now, and found the workers taken.
  } while (is_settled && !are_workers_watched() && __pcc_take_threads());
}

void __pcc_run_job(const Job *job) {
  if (job->parts == 1 || !__pcc_program(HANDLES_SIGNALS)) {
    __pcc_run_parts(job);
    return;
  }
  struct _pthread_cleanup_buffer on_leaving;
  _pthread_cleanup_push(&on_leaving, interrupt, NULL);
  __pcc_run_parts(job);
  _pthread_cleanup_pop(&on_leaving, false);
}

// The thread that loads a library is the least likely to end while another one unloads it.
__attribute__((constructor(102))) static void watch_loading_thread(void) {
  if (!__pcc_is_static() && !__pcc_is_in_executable(interrupt) && __pcc_can_start_threads_unseen())
    watch_own_thread();
}

// `dlclose` unmaps the workers' code. Without a watch, none can be waiting.
__attribute__((destructor(102))) static void end_with_library(void) {
  if (!has_watch || !__pcc_program(IS_LIBRARY))
    return;
  is_unloading = true;
  if (__pcc_take_threads())
    __pcc_release_threads();
  pthread_key_delete(watch);
}
