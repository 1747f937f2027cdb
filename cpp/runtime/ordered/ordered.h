// What the parts that run ordered loops share. docs/internals/ordered.md explains the scheme.
//
// A *visit* is a call of `__pcc_run_ahead`, and an *attempt* is a visit that has the threads. It
// runs in *rounds*: blocks flow until one stops, and the caller alone then settles that stop.
#ifndef PCC_ORDERED_RUNTIME_H
#define PCC_ORDERED_RUNTIME_H

#include "pcc_ordered.h"
#include "runtime.h"

// A runner mostly uses two blocks. It needs more while another is held up by a costly iteration.
enum { MOST_BLOCKS_PER_RUNNER = 16 };
// A *pace* is the time of one iteration, in picoseconds. Ratios count in parts of `UNITY`.
enum { PICOSECONDS = 1000, UNITY = 256 };

static inline int64_t pace_of(int64_t time, int64_t trips) {
  return greatest(time * PICOSECONDS / greatest(trips, 1), 1);
}

static inline int64_t trips_in(int64_t time, int64_t pace) {
  return greatest(time * PICOSECONDS / greatest(pace, 1), 1);
}

// A loop's `__learnt`. Any thread may change it. Durations are the original loop's, if not said.
typedef struct __attribute__((may_alias)) {
  _Atomic int64_t pace;
  _Atomic int64_t stretch;                     // how long it last ran until a cold stop
  _Atomic int64_t resume_at, rest;             // after a refusal of threads, or a sure loss
  _Atomic int64_t refusal;                     // the last one
  _Atomic int64_t overhead;                    // the stages' time over the original's, or 0
  _Atomic int64_t time_on_threads;             // since the two were last compared
  _Atomic int64_t busy_time, trips_on_threads; // the stages' time in that, and their iterations
  _Atomic int64_t wins;                        // of the comparisons, in a row
  _Atomic int64_t defeats,
      lost_time;               // less later wins, and what they suggest that threads have cost
  _Atomic int64_t roomy_trips; // how many keep a block's logs in the cache, or 0
  _Atomic int64_t time_before_start; // of the workers
  _Atomic int64_t entered_at;        // the last entry's first visit, or 0 if it gained
  _Atomic uint64_t lasting_sites;    // a bit for each whose blocks come from the heap
  _Atomic int64_t forced_visits;
} History;

static inline History *history_of(const __pcc_ordered_loop *loop) {
  return (History *)loop->__history->__learnt;
}

typedef struct {
  int cause, stage;
  int64_t trip; // within its block
} Stop;

// The last value that errno was given, by the number of the block and the time within it.
typedef struct {
  int64_t block, time;
  int value;
} Error;

static inline bool is_later(Error one, Error other) {
  return one.value && (!other.value || one.block > other.block ||
                       (one.block == other.block && one.time >= other.time));
}

typedef struct {
  int32_t random[64];
  uint16_t rand48[3];
} Generators;

// What the strays of one class have read.
enum { SPANS_PER_CLASS = 4 };
typedef struct {
  int count;
  __pcc_span spans[SPANS_PER_CLASS];
} Strays;

// The allocator's state for one thread. Only one iteration at a time has blocks in its arena.
enum { SIZE_CLASSES = 48 };
typedef struct {
  char *start;
  uint32_t top, live_blocks;
  uint64_t listed;              // a bit for each size class that has free blocks
  uint32_t first[SIZE_CLASSES]; // their offsets
} Arena;

// What a block has to do with the real heap. Its body has *adopted* the allocations that outlast
// their iterations. Those of the program's that it releases are freed when the round ends.
enum { MOST_HEAP_BLOCKS = 4096 };
typedef struct {
  int64_t count;
  struct {
    char *start;
    int64_t trip;
  } entries[MOST_HEAP_BLOCKS];
} Released;
typedef struct {
  uint64_t lasting_sites;     // as they were when the block was dealt
  int64_t adopted, first_own; // from that one on, they are the present iteration's
  __pcc_span spans[MOST_HEAP_BLOCKS];
  Released by_body, by_commit;
} HeapLog;

typedef struct Attempt Attempt;
typedef struct Runner Runner;

typedef struct {
  _Alignas(CACHE_LINE) Attempt *attempt;
  Runner *owner;
  int64_t number, time, polls; // the time of its head and body
  int64_t head_time;           // for PCC_STATS
  Stop stop;                   // of its body or its commit
  uint32_t raised_flags[__pcc_stages];
  bool has_faulted;
  _Atomic int duties;        // what has yet to be done with it; it is free at 0
  _Atomic uint32_t uncopied; // a bit for each window that waits to be copied out
  __pcc_block shared;        // with its stages
  Generators generators;     // as they were before its head
  Arena *arena;              // of the thread that runs its body
  HeapLog *heap;             // null unless the loop uses the heap
  uint64_t stray_classes;    // a bit for each that is in use
  uint64_t adopted_classes;  // and for each whose `__recent` is a block from the heap
  Strays strays[__pcc_classes];
} Block;

static inline Block *block_of(__pcc_block *shared) {
  return (Block *)((char *)shared - offsetof(Block, shared));
}

typedef struct {
  void *registers[5];
  char *stack;
} WayOut;

// One thread's part in an attempt. It reuses its own blocks, so that their logs stay in its cache.
struct Runner {
  _Alignas(CACHE_LINE) _Atomic uint32_t news, sleeps;
  _Alignas(CACHE_LINE) _Atomic uintptr_t thread;
  WayOut *_Atomic way_out;      // while a fault would be a cold stop
  int64_t thread_time, read_at; // its processor time, and when that was
  _Atomic int used_blocks;      // the others have never been touched
  Arena arena;
  Block blocks[MOST_BLOCKS_PER_RUNNER];
};

// A place in the order of blocks.
typedef struct {
  _Alignas(CACHE_LINE) Block *block;
  _Atomic bool is_ready; // for its turn
} Place;

// The blocks whose pace is to be compared with the original's.
typedef struct {
  bool has_begun;
  int64_t blocks, trips, time, slowest_trips, slowest_time;
} Sample;

// A copy of the program's bytes in `extent`, which lies `shift` bytes from them. That is 0 if
// unused.
enum { SHADOW_BYTES = 128 * 1024 };
typedef struct {
  __pcc_span extent;
  int64_t shift;
} Shadow;

typedef enum { GOES_ON, MET_COLD_PATH, WANTS_COMPARISON, CONFLICTS, DOES_NOT_FIT } Verdict;

struct Attempt {
  const __pcc_ordered_loop *loop;
  char *frame;
  int threads, blocks_per_runner;
  bool insists;
  bool delays_commits; // so that forced threads run ahead even on one core
  FloatState float_state;
  int *callers_errno;
  Runner *runners; // the first is the caller
  Place *ring;
  int64_t ring_size;
  char *logs, *windows, *shadows, *arenas;
  HeapLog *heap_logs;
  int64_t began_at, expected_time, first_of_round;

  _Alignas(CACHE_LINE) _Atomic bool is_closed; // no further block is dealt in this round
  _Atomic bool is_halted;                      // nor committed
  _Atomic int64_t last_needed;                 // later blocks are doomed

  // These belong to the thread that runs a head.
  _Alignas(CACHE_LINE) _Atomic uint32_t dealing;
  int64_t dealt;
  int64_t trips_left;  // that this round may deal
  int64_t known_trips; // that it will, or 0
  Stop stop;           // what has ended the round
  _Atomic int64_t block_trips;

  // These belong to the thread that commits.
  _Alignas(CACHE_LINE) _Atomic bool is_committing;
  _Atomic int64_t turn;
  uint32_t deferred_windows, raised_flags;
  Error error;
  Verdict verdict;
  Block *last_committed;
  int64_t trips, busy_time, longest_block, quickest_pace;
  int64_t ordered_time; // of the heads and the turns
  Sample sample;
  int64_t block_pace, roomy_trips, most_trips;
  char **released; // by committed blocks
  int64_t released_count, released_bytes;

  _Alignas(CACHE_LINE) _Atomic int64_t copies_under_way, time_outside_turns, time_without_core;

  // These belong to the caller.
  _Alignas(CACHE_LINE) int64_t written; // the next block for the output stage
  int64_t output_time;
  uint32_t output_flags;
  Error output_error;

  // For each track, its hull over this round's committed blocks.
  _Alignas(CACHE_LINE) __pcc_span earlier[__pcc_most_tracks];
  _Alignas(CACHE_LINE) Shadow shadow[__pcc_most_tracks]; // for the thread that runs a head
  // What the inspector has found of the scratch space. Its block keeps the masks.
  __pcc_span scratch[__pcc_most_tracks];
  int64_t origins[__pcc_most_windows];
};

static inline Place *place_of(const Attempt *attempt, int64_t number) {
  return &attempt->ring[number & (attempt->ring_size - 1)];
}

// Of all stages together, in the last blocks of an attempt. It is 0 if no comparison is wanted.
typedef struct {
  int64_t pace;
  bool is_even; // the earlier blocks were not much quicker or slower
} StagedPace;

// attempt.c
typedef struct {
  Refusal refusal; // if so, the rest is 0
  Verdict verdict;
  int64_t trips, serial_time, gain;
  StagedPace staged;
} Outcome;
Outcome __pcc_attempt(const __pcc_ordered_loop *loop, void *frame, int64_t expected_time);

// rounds.c. It leaves all blocks free, and in `stop` what has ended it.
void __pcc_run_round(Attempt *attempt, int64_t stack_use);

// turns.c. Only the thread that commits asks. Null if that block is not ready.
Block *__pcc_next_to_commit(Attempt *attempt);

// stages.c
// Starts the block afresh. If the head stops, the block is cut short there, perhaps to nothing.
void __pcc_run_head(Runner *runner, Block *block, int64_t trips);
void __pcc_run_body(Runner *runner, Block *block);
Stop __pcc_run_inspector(Runner *runner, Block *block); // it changes nothing of the program's
void __pcc_run_commit(Block *block);                    // it leaves whole iterations
void __pcc_run_output(Block *block);
void __pcc_undo_head(Block *block);
void __pcc_keep_error(Error *last, const Block *block, int stage);

// hulls.c
static const __pcc_span NOWHERE = {INT64_MAX, INT64_MIN};
static inline bool spans_overlap(__pcc_span one, __pcc_span other) {
  return greatest(one.__low, other.__low) < least(one.__high, other.__high);
}
static inline __pcc_span joined(__pcc_span one, __pcc_span other) {
  return (__pcc_span){least(one.__low, other.__low), greatest(one.__high, other.__high)};
}
void __pcc_forget_hulls(Attempt *attempt);
void __pcc_start_hulls(Block *block);
__pcc_span __pcc_own_hull(const Block *block, int track);
bool __pcc_is_valid(const Block *block); // in its turn
void __pcc_merge_hulls(const Block *block);

// inspection.c. It sets the attempt's `trips_left`, `known_trips`, `scratch` and `origins`.
Stop __pcc_inspect_next_trip(Attempt *attempt, Block *block);

// strays.c
void __pcc_forget_strays(Block *block);
void __pcc_forget_adopted(Block *block); // once such a block is no longer the iteration's
bool __pcc_strays_meet(const Block *block, __pcc_span span);

// arena.c
void __pcc_lend_arena(Runner *runner, Block *block);

// heap.c
bool __pcc_can_allocate_ahead(void);
void *__pcc_adopt(Block *block, size_t size, size_t alignment);
void __pcc_release_real(Block *block, char *start, int stage);
void __pcc_undo_allocations(Block *block);
void __pcc_undo_releases(Block *block); // those of the iteration in which the commit has stopped
// In the block's turn. Returns whether the round should end, for its memory to be freed.
bool __pcc_keep_heap_changes(Block *block);
void __pcc_free_released(Attempt *attempt);
// A round ends once it has released this many, but the blocks under way may add theirs.
enum { MOST_RELEASED = 1 << 16 };

// The present iteration's allocation from the real heap that holds these bytes, or null.
static inline __attribute__((always_inline)) __pcc_span *
adopted_around(const Block *block, int64_t address, uint64_t size) {
  HeapLog *log = block->heap;
  for (int64_t index = log ? log->adopted : 0; log && index-- > log->first_own;) {
    __pcc_span *span = &log->spans[index];
    if (address >= span->__low && address <= span->__high &&
        size <= (uint64_t)(span->__high - address))
      return span;
  }
  return NULL;
}

// shadows.c. They last for one round.
void __pcc_forget_shadows(Attempt *attempt);
void __pcc_lend_shadows(Block *block);
bool __pcc_widen_shadow(Block *block, int track, __pcc_span access);
void __pcc_copy_shadows_out(const Attempt *attempt);

// windows.c. A set of windows has a bit for each.
typedef struct {
  uint32_t written, overlapping; // the second with what earlier blocks wrote
  int64_t fresh_bytes;           // in the hulls of those that do not overlap
} WindowUse;
WindowUse __pcc_window_use(const Block *block); // in its turn
void __pcc_copy_windows_out(Block *block, uint32_t windows);
void __pcc_discard_windows(Block *block);
// Copies out what the last committed block has left there, if any, and clears the inspector's
// masks.
void __pcc_copy_scratch_out(const Attempt *attempt, const Block *inspected);
static inline char *window_of(const Block *block, int window) {
  return block->shared.__windows + (size_t)window * __pcc_window_stride;
}

// output.c
bool __pcc_can_defer_output(void);
bool __pcc_can_format_ahead(void);
typedef struct {
  const __pcc_span *spans;
  int count;
} Spans;
Spans __pcc_reserved(void); // the memory of the streams that this round has admitted
void __pcc_forget_reserved(void);

// generators.c
bool __pcc_can_rewind_generators(int64_t flags);
void __pcc_save_generators(Generators *saved, int64_t flags);
void __pcc_rewind_generators(const Generators *saved, int64_t flags);

// guarded.c
enum { FAULTED = -1, GUARDED_FRAME_SIZE = 1024 };
void __pcc_return_to(WayOut *way_out, void *context); // from a handler of faults
bool __pcc_guard_stages(const Attempt *attempt);      // see `__pcc_catch_faults`
Exposure __pcc_expose_runner(Runner *runner);         // on its own thread
int __pcc_run_guarded(Runner *runner, __pcc_stage *stage, __pcc_block *block);

// waits.c
void __pcc_notify(Runner *runner);
void __pcc_await_news(Runner *runner, uint32_t seen);
void __pcc_lock_dealing(Attempt *attempt);
void __pcc_unlock_dealing(Attempt *attempt);

// workspace.c
Attempt *__pcc_take_workspace(const __pcc_ordered_loop *loop, int threads); // null without memory
void __pcc_leave_workspace(void);
void __pcc_furnish_block(Attempt *attempt, Runner *owner, Block *block);

// sizes.c
void __pcc_size_first_blocks(Attempt *attempt);
void __pcc_resize_blocks(Attempt *attempt, const Block *committed, int64_t window_bytes);
void __pcc_shrink_blocks(Attempt *attempt, int64_t fitting_trips);
int64_t __pcc_next_block_size(const Attempt *attempt);

// payoff.c
void __pcc_start_timing(Runner *runner);
// The part of the time since `start` for which the calling thread had a core.
int64_t __pcc_time_with_core(Attempt *attempt, Runner *runner, int64_t start);
Verdict __pcc_review(Attempt *attempt, int64_t trips, int64_t time, int64_t now); // in each turn
Outcome __pcc_close_books(const Attempt *attempt);
int64_t __pcc_comparison_trips(const History *history, StagedPace staged); // for the original
// The original has run these trips at this pace. Returns how much time the threads have surely lost
// since the last comparison.
int64_t __pcc_compare_paces(History *history, StagedPace staged, int64_t pace, int64_t trips);

#endif
