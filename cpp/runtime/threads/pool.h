// The worker threads, and the cores that they run on. One thread at a time has taken them, and only
// that one may call the rest.
#ifndef PCC_POOL_H
#define PCC_POOL_H

#include "process.h"

#include <pthread.h>
#include <sched.h>

enum { MOST_THREADS = 1024 };

// Part number 0 is the caller's, and each other is offered to the worker of that number.
typedef struct {
  void (*run)(void *context, int part);
  void *context;
  int parts;
  int64_t stack_use;
  // Otherwise the caller runs each part that its worker has not begun in time.
  bool waits_for_workers;
  // If `context` is an array with an element for each part, their size. A worker fetches its own
  // while it takes the offer.
  int part_size;
} Job;

// glibc runs such a routine when a cancellation or `longjmp` leaves its frame.
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *, void (*routine)(void *), void *);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *, int execute);

// holder.c
bool __pcc_threads_are_taken(void); // any thread may ask
bool __pcc_take_threads(void);
// Call before the program's code runs again. False if its handlers rule threads out.
bool __pcc_watch_handlers(int64_t work);
void __pcc_release_threads(void);
void __pcc_run_job(const Job *job); // any thread may run one of a single part
// If set, it is called before and after a handler of the program's interrupts the holder.
extern void (*_Atomic __pcc_on_interruption)(bool has_ended);

// handlers.c
// Does nothing if another thread has put a handler in place of the expected one.
void __pcc_replace_action(int number, Handler *expected, SignalAction action);
bool __pcc_may_have_handlers(void); // by the last look
bool __pcc_handles_faults(void);
void __pcc_stand_in(Handler *stand_in, int64_t work);
void __pcc_stand_down(Handler *stand_in);
Handler *__pcc_programs_handler(int number);

// faults.c
typedef struct {
  bool (*settles)(void *context); // on the faulting thread; if false, the program's action follows
  Signals signals;
  bool may_overflow; // a stack
} Catcher;
bool __pcc_catch_faults(Catcher catcher); // false while another module's pool does
void __pcc_stop_catching_faults(void);
typedef struct {
  Signals blocked;
  Stack stack;
} Exposure;
// Lets the caller or a worker take those faults, until it is given back what this returns.
Exposure __pcc_expose_thread(bool is_caller);
void __pcc_cover_thread(Exposure exposure);

// pool.c
void __pcc_return_from_handler(void); // a `restorer`
int __pcc_worker_count(void);
bool __pcc_has_other_threads(void); // than the caller and the workers
long __pcc_workers_process(void);
bool __pcc_is_forked_child(void); // of a process that has had workers
// Starts workers until there are `wanted`, but at most `most_new`. Returns how many may be used.
int __pcc_hire(int wanted, int most_new, int64_t stack_use);
void __pcc_run_parts(const Job *job);
void __pcc_park_workers(void); // wherever they are in their parts
void __pcc_unpark_workers(void);
void __pcc_dismiss_workers(void); // idle or parked ones
// The job of several parts that the calling thread is working on, if any. Any thread may ask.
const Job *__pcc_own_job(void);
// What the next workers are told. The settings are read when they are first wanted.
typedef struct {
  int64_t spin_time, task_limit;
  int threads;
  Signals caught_faults; // by any job so far
} Terms;
extern Terms __pcc_terms;

// places.c
int __pcc_count_cores(const cpu_set_t *cores);
int __pcc_online_cores(void);
// The cores that the caller's workers may use. `version` counts the changes to them.
const cpu_set_t *__pcc_read_affinity(void);
extern _Atomic int __pcc_affinity_version;
void __pcc_send_to_other_cores(pthread_t worker);
void __pcc_bind_worker(int number, int threads);

#endif
