// What the run-time library asks of the process that it lives in, and how it gets memory there.
// All of it may be called from any thread, and from a signal handler.
#ifndef PCC_PROCESS_H
#define PCC_PROCESS_H

#include "system.h"

// clocks.c
int64_t __pcc_wall_time(void); // it may be set back
int64_t __pcc_thread_time(void);

// Whether `span` has passed since `then`. A clock that was set back counts as time passed.
static inline bool has_passed(int64_t span, int64_t then, int64_t now) {
  return (uint64_t)(now - then) >= (uint64_t)span;
}

// memory.c
void *__pcc_allocate(size_t size); // aligned to a cache line, and not cleared
void *__pcc_resize(void *block, size_t size);
void __pcc_free(void *block);
// Zeroed memory of which little may be used. It is not kept once it is given back.
void *__pcc_reserve(size_t size);
void __pcc_unreserve(void *block);
typedef struct {
  char *low; // null if there is no memory
  size_t size;
} Stack;
Stack __pcc_allocate_stack(size_t size, const void *ceiling); // below it, if there is room
void __pcc_free_stack(Stack stack);
bool __pcc_memory_is_tight(void);

// files.c
bool __pcc_read_text(const char *path, char *text, size_t size);
bool __pcc_append(char *text, size_t size, const char *more);
bool __pcc_append_number(char *text, size_t size, long number);
typedef struct {
  uint64_t low, high, offset, device, inode;
  bool writable, executable, shared;
  const char *path;
} Mapping;
// Returns false if the list cannot be read, or `visit` has returned false.
bool __pcc_visit_mappings(bool (*visit)(const Mapping *, void *), void *context);

// aliasing.c
bool __pcc_may_be_mapped_twice(int64_t work);
bool __pcc_shares_memory(void); // whether that call found a mapping whose writes others may see
bool __pcc_has_shared_mapping(void);            // likewise, writable or not
extern _Atomic int64_t __pcc_mapping_test_time; // what each such call takes

// program.c
typedef enum {
  MAPS_FILES = 1,
  HANDLES_SIGNALS = 2,
  JUMPS = 4,
  MAKES_STACKS = 8,
  NEEDS_TO_BE_ALONE = 16, // it changes what belongs to one thread, or what other threads prevent
  FORKS = 32,
  HAS_OTHER_CODE = 64, // libraries that may do anything
  IS_LIBRARY = 128     // our own module is one, and so may be unloaded
} Trait;
bool __pcc_program(Trait trait); // whether it may have the trait
bool __pcc_can_start_threads_unseen(void);
size_t __pcc_thread_local_size(void);
bool __pcc_is_in_openmp_region(void);

// stacks.c
// Whether both the place and the caller are on the stack that this thread was started with.
bool __pcc_shares_threads_stack(const void *place);
bool __pcc_may_be_in_handler(Signals blocked);
// A stack for code that uses this much of one: see `__pcc_launch`. 0 if none can be known to do.
size_t __pcc_stack_size_for(int64_t use);
void __pcc_call_with_room(int64_t use, void (*function)(void *), void *argument);

// settings.c
typedef struct {
  int threads, thread_limit; // 0 if not set
  int64_t spin_time;
} Settings;
Settings __pcc_settings(void);
bool __pcc_forces_threads(void);
int __pcc_ranks_on_node(void); // 0 if no MPI launcher has started the process

// thread_state.c
// Rounding, precision and exception masks of both units, and SSE's exception flags.
typedef struct {
  uint32_t sse;
  uint16_t x87;
} FloatState;
FloatState __pcc_float_state(void);
void __pcc_set_float_state(FloatState state);
uint32_t __pcc_float_flags(void);
void __pcc_clear_x87_flags(void);
void __pcc_reset_float_state(FloatState state); // and leaves no other flag raised
bool __pcc_traps(FloatState state);
bool __pcc_has_avx2(void);

#endif
