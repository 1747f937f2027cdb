// What the code that passes/Tasks generates and the run-time library know of each other.
// docs/internals/tasks.md explains the scheme.
#ifndef PCC_TASKS_H
#define PCC_TASKS_H

#include "../threads/pcc_region.h"

#ifdef __cplusplus
extern "C" {
#endif

// A track of accesses may use each address whose distance from `__low` is under `__room`, and finds
// the bytes `__shift` further on.
typedef struct {
  __pcc_u64 __low, __room;
  __pcc_i64 __shift;
} __pcc_permit;
// A thread's permits are followed by a word that the copies keep for themselves.
enum { __pcc_most_permits = 2048 };

// An addition is a load, an integer sum and a store, of which nothing else uses a value.
enum { __pcc_reads = 1, __pcc_writes = 2, __pcc_adds = 4 };

// An access, in one word. `__stride` is the size of an element of its array.
typedef struct {
  __pcc_u16 __track;
  __pcc_u8 __kind, __has_fixed_size;
  __pcc_u32 __stride;
} __pcc_access;

// A call's record starts with `__pointers` of its arguments and then `__integers`, a word each,
// which hint at where its part of an array ends. Its arguments and its result follow.
typedef void __pcc_task(void *__record, __pcc_permit *__permits, int __splits);

// One for each recursive function.
typedef struct {
  // The one thread that counts down to its next visit, or 0 if each call visits. Every thread
  // reads it, so the count is in another cache line. For a sort, the fewest bytes that visit.
  __pcc_u64 __counter;
  __pcc_site *__site;
  __pcc_task *__run;
  int (*__admits)(
      void); // if there is one: whether the program's callees are those that were copied
  __pcc_i64 __pointers, __integers, __stack_use, __flags;
  __pcc_i64 __until_visit;
  __pcc_i64 __learnt[15]; // the run-time library's, and zero at first
} __pcc_recursion;

enum {
  __pcc_tasks_insist = 1,
  __pcc_tasks_claim = 2, // the copies ask for permits
  __pcc_tasks_shift = 4, // they heed a permit's shift for every access, and not only for additions
  __pcc_tasks_allocate = 8,
  __pcc_tasks_sort = 16,     // the library's, whose first two arguments are the ends of its range
  __pcc_tasks_handicap = 256 // times the number of threads that would only make up for the tests
};

#pragma GCC visibility push(hidden)

// A visit from outside the recursion. Unless the call has been made, the original is to run, and
// then any other result but `__pcc_untimed` goes to `__pcc_end_call`.
__pcc_i64 __pcc_begin_call(__pcc_recursion *, void *__record);
void __pcc_end_call(__pcc_recursion *, __pcc_i64 __began_at);
enum { __pcc_made = -1, __pcc_untimed = 0 };

// The rest is for the copies. Any of it may end the attempt, and then does not return.
extern int __pcc_attention; // while it is set, each recursive call asks whether to split
int __pcc_should_split(void);
void __pcc_spawn(void *__record);
void __pcc_join(void);
// Now and then, in code that might never end.
__attribute__((__preserve_most__)) void __pcc_pulse(void);
__attribute__((__noreturn__)) void __pcc_leave_tasks(void);
__attribute__((__preserve_most__)) void __pcc_ask_permit(__pcc_permit *__permits, __pcc_access,
                                                         __pcc_u64 __address, __pcc_u64 __bytes,
                                                         __pcc_u64 __array);
void *__pcc_task_allocate(__pcc_permit *__permits, __pcc_u64 __bytes, int __clears);
void __pcc_task_free(__pcc_permit *__permits, void *__block);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
