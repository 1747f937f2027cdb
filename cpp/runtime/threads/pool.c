// The workers: starting them, handing them parts of a job, and ending them.
//
// A worker that cannot start is no error, and one that is late costs nothing: the caller runs its
// part.
#include "pool.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

// A worker's state. The thread that has taken the workers makes the moves marked *.
//   IDLE *> OFFERED > RUNNING > IDLE          the usual way
//   OFFERED *> IDLE                           the caller takes the part back
//   RUNNING *> INTERRUPTED > PARKED *> RUNNING   the caller is in a signal handler
//   IDLE or PARKED *> DISMISSED
enum { IDLE, OFFERED, RUNNING, INTERRUPTED, PARKED, DISMISSED };

// An idle worker soon yields between its looks, so that any other pool gets the core. The caller
// never yields, which would cost it a time slice: it sleeps, and so frees its core for the worker.
static const int64_t WORKER_SPIN = 20 * MICROSECOND, CALLER_SPIN = 200 * MICROSECOND;
enum { PAUSES_PER_LOOK = 32 };
// Stacks get this much more than was asked, so that the next loop seldom needs new workers.
enum { STACK_SLACK = 512 * 1024 };

// Its default is to be ignored, debuggers pass it on in silence, and hardly any program uses it.
enum { PARKING_SIGNAL = SIGURG };
// The program's handlers, `pause` and `sigwait` expect its own threads to get its signals. So a
// worker takes only those that its own instructions raise, and only while it runs a part.
static const Signals TAKEN_IN_A_PART = FAULTS | SIGNAL_BIT(PARKING_SIGNAL);

typedef struct {
  _Alignas(CACHE_LINE) _Atomic uint32_t state, worker_sleeps, caller_sleeps;
  int affinity_version;
  Job job;
  _Alignas(CACHE_LINE) _Atomic long task; // the kernel's number
  pthread_t thread;
  Stack stack;
  void *way_out[5];
} Worker;

Terms __pcc_terms = {.task_limit = INT64_MAX};

static Worker *workers; // number 0 stands for the caller
static _Atomic int worker_count;
static size_t stack_size;
static long own_process;
// It changes with each job, so it shares no cache line with what the workers read.
static struct {
  _Alignas(CACHE_LINE) _Atomic uintptr_t thread;
} caller_in_job;

static bool moves(Worker *worker, uint32_t from, uint32_t to) {
  return atomic_compare_exchange_strong(&worker->state, &from, to);
}

static void wake(_Atomic uint32_t *sleeps) {
  if (*sleeps && atomic_exchange(sleeps, false))
    wake_sleepers(sleeps);
}

// Each part wakes two more workers, so that no thread makes many system calls.
static void wake_followers(int part, int parts) {
  for (int follower = 2 * part + 1; follower <= 2 * part + 2 && follower < parts; ++follower)
    if (workers[follower].state == OFFERED)
      wake(&workers[follower].worker_sleeps);
}

// Returns once the worker is idle, or is not, as asked; or after a sleep that ended early.
static void await_state(Worker *worker, bool idle, _Atomic uint32_t *sleeps, int64_t until_yield,
                        int64_t until_sleep) {
  for (int64_t start = 0;;) {
    for (int pause = 0; pause < PAUSES_PER_LOOK; ++pause) {
      if ((worker->state == IDLE) == idle)
        return;
      __builtin_ia32_pause();
    }
    int64_t now = __pcc_wall_time();
    start = start ? start : now;
    if (has_passed(until_sleep, start, now))
      break;
    if (has_passed(until_yield, start, now))
      KERNEL(SYS_sched_yield);
  }
  *sleeps = true;
  if ((worker->state == IDLE) != idle)
    sleep_while(sleeps, true);
  *sleeps = false;
}

// The offer may be withdrawn and the job replaced meanwhile, but a prefetch cannot fault.
__attribute__((no_sanitize("thread"), target("prfchw"))) static void
prefetch_part(const Worker *worker, int number) {
  size_t size = worker->job.part_size;
  for (size_t offset = 0; offset < size; offset += CACHE_LINE)
    __builtin_prefetch((char *)worker->job.context + number * size + offset, /* to write */ 1);
}

static void serve(Worker *worker, int64_t spin_time) {
  int number = (int)(worker - workers);
  // With no handler, a blocked fault ends the process just the same, and nobody parks us. If the
  // only handlers are ours, the faults are unblocked once.
  bool takes_signals = __pcc_program(HANDLES_SIGNALS);
  Signals unblocked = takes_signals ? FAULTS : 0;
  for (int affinity_version = 0; worker->state != DISMISSED;) {
    await_state(worker, false, &worker->worker_sleeps, WORKER_SPIN, spin_time);
    prefetch_part(worker, number);
    if (!moves(worker, OFFERED, RUNNING))
      continue;
    note_acquire(worker);
    if (takes_signals)
      set_mask(SIG_UNBLOCK, TAKEN_IN_A_PART);
    if (__pcc_terms.caught_faults & ~unblocked) {
      unblocked = __pcc_terms.caught_faults;
      set_mask(SIG_UNBLOCK, unblocked);
    }
    wake_followers(number, worker->job.parts);
    if (affinity_version != worker->affinity_version) {
      affinity_version = worker->affinity_version;
      __pcc_bind_worker(number, __pcc_terms.threads);
    }
    worker->job.run(worker->job.context, number);
    note_release(worker);
    while (!moves(worker, RUNNING, IDLE)) // the parking signal is on its way
      KERNEL(SYS_sched_yield);
    wake(&worker->caller_sleeps);
    if (takes_signals)
      set_mask(SIG_BLOCK, TAKEN_IN_A_PART);
  }
}

static void *run_worker(void *own) {
  Worker *worker = own;
  worker->task = KERNEL(SYS_gettid);
  if (!__builtin_setjmp(worker->way_out))
    serve(worker, __pcc_terms.spin_time);
  return NULL;
}

static void park(int number, void *details, void *context) {
  long task = KERNEL(SYS_gettid);
  for (Worker *worker = workers + 1; worker <= workers + worker_count; ++worker)
    if (worker->task == task && moves(worker, INTERRUPTED, PARKED)) {
      while (worker->state == PARKED)
        sleep_while(&worker->state, PARKED);
      if (worker->state == DISMISSED)
        __builtin_longjmp(worker->way_out, 1);
    }
}

__attribute__((naked)) void __pcc_return_from_handler(void) {
  __asm__("movq $15, %rax\n" // rt_sigreturn
          "syscall");
}

void __pcc_park_workers(void) {
  if (!worker_count || __pcc_is_forked_child())
    return;
  SignalAction ours = {park, HAS_RESTORER | SA_RESTART, __pcc_return_from_handler, 0}, programs;
  KERNEL(SYS_rt_sigaction, PARKING_SIGNAL, &ours, &programs, sizeof(Signals));
  for (Worker *worker = workers + 1; worker <= workers + worker_count; ++worker) {
    while (worker->state != IDLE && worker->state != PARKED) {
      wake(&worker->worker_sleeps);
      if (moves(worker, RUNNING, INTERRUPTED))
        KERNEL(SYS_tgkill, own_process, worker->task, PARKING_SIGNAL);
      KERNEL(SYS_sched_yield);
    }
  }
  KERNEL(SYS_rt_sigaction, PARKING_SIGNAL, &programs, NULL, sizeof(Signals));
}

void __pcc_unpark_workers(void) {
  for (Worker *worker = workers + 1; worker <= workers + worker_count; ++worker)
    if (moves(worker, PARKED, RUNNING))
      wake_sleepers(&worker->state);
}

void __pcc_dismiss_workers(void) {
  if (!worker_count || __pcc_is_forked_child())
    return;
  Signals mask = set_mask(SIG_BLOCK, PROGRAMS_SIGNALS);
  int cancellation, callers_errno = errno;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  for (Worker *worker = workers + 1; worker <= workers + worker_count; ++worker) {
    if (atomic_exchange(&worker->state, DISMISSED) == PARKED)
      wake_sleepers(&worker->state);
    wake(&worker->worker_sleeps);
  }
  for (Worker *worker = workers + 1; worker <= workers + worker_count; ++worker) {
    pthread_join(worker->thread, NULL);
    // The kernel counts a thread for a moment longer than `pthread_join` does.
    while (KERNEL(SYS_tgkill, own_process, worker->task, 0) == 0)
      KERNEL(SYS_sched_yield);
    __pcc_free_stack(worker->stack);
  }
  worker_count = 0;
  caller_in_job.thread = 0;
  __pcc_free(workers);
  errno = callers_errno;
  set_mask(SIG_SETMASK, mask);
  pthread_setcancelstate(cancellation, NULL);
}

CLOSE_AT_HAND int __pcc_worker_count(void) { return worker_count; }

// The folder has a link for each thread, and two more.
bool __pcc_has_other_threads(void) {
  struct stat tasks;
  return KERNEL(SYS_stat, "/proc/self/task", &tasks) || tasks.st_nlink != 3 + (nlink_t)worker_count;
}

long __pcc_workers_process(void) { return own_process; }

bool __pcc_is_forked_child(void) {
  return own_process && __pcc_program(FORKS) && KERNEL(SYS_getpid) != own_process;
}

static bool start_worker(Worker *worker, size_t size) {
  *worker = (Worker){.stack = __pcc_allocate_stack(size, NULL)};
  if (!worker->stack.low)
    return false;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  bool started = !pthread_attr_setstack(&attributes, worker->stack.low, worker->stack.size) &&
                 !pthread_create(&worker->thread, &attributes, run_worker, worker);
  if (started)
    __pcc_send_to_other_cores(worker->thread);
  else
    __pcc_free_stack(worker->stack);
  return started;
}

int __pcc_hire(int wanted, int most_new, int64_t stack_use) {
  size_t size = __pcc_stack_size_for(stack_use);
  int usable = size && size <= stack_size ? worker_count : 0;
  // `pthread_create` calls `calloc`, which a handler may have interrupted.
  if (usable >= wanted || !size || !most_new || __pcc_may_be_in_handler(set_mask(SIG_BLOCK, 0)))
    return (int)least(usable, wanted);
  if (!usable) {
    __pcc_dismiss_workers();
    if ((!own_process && !__pcc_can_start_threads_unseen()) ||
        !(workers = __pcc_allocate(MOST_THREADS * sizeof *workers)))
      return 0;
    own_process = KERNEL(SYS_getpid);
    stack_size = size + STACK_SLACK;
  }
  // glibc puts a thread's own variables on its stack. A new thread inherits the signal mask.
  size = stack_size + __pcc_thread_local_size();
  Signals mask = set_mask(SIG_SETMASK, PROGRAMS_SIGNALS);
  while (worker_count < wanted && most_new-- && start_worker(&workers[worker_count + 1], size))
    ++worker_count;
  set_mask(SIG_SETMASK, mask);
  if (!worker_count)
    __pcc_free(workers);
  return worker_count;
}

static void take_part(void *own) {
  const Job *job = own;
  job->run(job->context, 0);
  for (int part = 1; !job->waits_for_workers && part < job->parts; ++part)
    if (workers[part].state == OFFERED && moves(&workers[part], OFFERED, IDLE)) {
      wake_followers(part, job->parts);
      job->run(job->context, part);
    }
}

void __pcc_run_parts(const Job *job) {
  if (job->parts == 1) {
    __pcc_call_with_room(job->stack_use, take_part, (void *)job);
    return;
  }
  atomic_store_explicit(&caller_in_job.thread, own_thread(), memory_order_relaxed);
  // A worker that sees its own offer must also see those of its followers.
  for (Worker *worker = workers + job->parts - 1; worker != workers; --worker) {
    worker->job = *job;
    worker->affinity_version = __pcc_affinity_version;
    note_release(worker);
    atomic_store_explicit(&worker->state, OFFERED, memory_order_release);
  }
  atomic_thread_fence(memory_order_seq_cst);
  wake_followers(0, job->parts);
  __pcc_call_with_room(job->stack_use, take_part, (void *)job);
  for (Worker *worker = workers + 1; worker != workers + job->parts; ++worker) {
    do {
      await_state(worker, true, &worker->caller_sleeps, INT64_MAX,
                  least(CALLER_SPIN, __pcc_terms.spin_time));
    } while (worker->state != IDLE);
    note_acquire(worker);
  }
  atomic_store_explicit(&caller_in_job.thread, 0, memory_order_relaxed);
}

const Job *__pcc_own_job(void) {
  if (caller_in_job.thread == own_thread())
    return &workers[1].job;
  long task = KERNEL(SYS_gettid);
  for (const Worker *worker = workers + 1; worker <= workers + worker_count; ++worker)
    if (worker->task == task)
      return &worker->job;
  return NULL;
}
