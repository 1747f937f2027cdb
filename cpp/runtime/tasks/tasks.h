// What the parts that run a recursion's calls share. One attempt at a time has the workers, and
// with them all that is declared here.
#ifndef PCC_TASKS_INTERNAL_H
#define PCC_TASKS_INTERNAL_H

#include "../ordered/ordered.h"
#include "pcc_tasks.h"

#include <stdatomic.h>

enum { MOST_CLAIMS = 40, MOST_BOARDS = 8, BOARD_BYTES = 4096, MOST_FENCES = 32 };
enum { MOST_CHILDREN = 128, STRANDS_PER_WORKER = 1024, SIGNAL_STACK_BYTES = 120 * 1024 };
enum { HEAP_BYTES = 1 << 30 };

typedef struct {
  uint64_t low, high;
} Range;

static inline bool meet(Range a, Range b) { return a.low < b.high && b.low < a.high; }
static inline bool covers(Range a, Range b) { return a.low <= b.low && b.high <= a.high; }
static inline uint64_t lower(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t higher(uint64_t a, uint64_t b) { return a > b ? a : b; }
static inline Range hull(Range a, Range b) {
  return (Range){lower(a.low, b.low), higher(a.high, b.high)};
}
static inline Range pages_of(Range a) {
  return (Range){a.low / PAGE * PAGE, (a.high + PAGE - 1) / PAGE * PAGE};
}

// It changes nothing, even if another thread writes the byte meanwhile.
static inline void touch_for_writing(char *byte) {
  __asm__ volatile("lock orb $0, %0" : "+m"(*byte) : : "cc");
}

typedef struct {
  Range range;
  bool writes;
} Claimed;

// A strand's copy of the boards: as it started, as it is, and what was done to each byte.
typedef struct {
  _Alignas(CACHE_LINE) uint8_t initial[BOARD_BYTES], current[BOARD_BYTES], marks[BOARD_BYTES];
} View;

// A call, or the stretch of its caller from one spawned call to the next spawn or join. Children
// come in such pairs, in serial order, and their parent rests until they are joined.
typedef struct Strand Strand;
struct Strand {
  _Alignas(CACHE_LINE) Strand *parent, *children;
  int child_count, next_child, unfinished_calls;
  bool is_finished, has_quick_calls;
  void *record; // null unless it is a call
  // Its own stack lies below the first, and its own blocks above the second.
  uint64_t stack_base, heap_base;
  int64_t began_at; // for the root, as if its claims had taken no time
  int error;        // the last errno that it set
  View *view;
  int claim_count, board_misses;
  Claimed claims[MOST_CLAIMS];
};

// What one thread of an attempt keeps.
typedef struct {
  _Alignas(PAGE) _Atomic uintptr_t thread;
  Strand *current;
  int strand_count, track_count;
  Range stack; // as far as others may have addresses in it
  Range heap;
  uint64_t heap_top, heap_peak;
  // Calls deeper than this are not split for a while, since the last one may have been tiny.
  uint64_t too_deep;
  int64_t too_deep_until, busy_time, spun_time;
  _Atomic int64_t idle_time;
  uint32_t polls, raised_flags;
  WayOut *_Atomic way_out;             // while it runs the copies
  uint16_t tracks[__pcc_most_permits]; // those with a permit
  __pcc_permit permits[__pcc_most_permits];
  int64_t sibling_stride;
  uint64_t arrays[__pcc_most_permits]; // for which those were given
  Strand strands[STRANDS_PER_WORKER];
  View views[STRANDS_PER_WORKER];
  _Alignas(PAGE) char signal_stack[SIGNAL_STACK_BYTES];
} Hand;

static inline Hand *hand_of(__pcc_permit *permits) {
  return (Hand *)((char *)permits - offsetof(Hand, permits));
}

typedef enum {
  UNDER_WAY,
  COMPLETED,
  IS_LONG,    // for a probe
  HAS_LEARNT, // a fence or a board, with which it may start again
  WENT_COLD,
  DEPENDS,
  IS_SERIAL,
  IS_TOO_LARGE
} Ending;

// What conflicts have taught. A claim grows no further than a fence without need.
typedef struct {
  const __pcc_recursion *of;
  bool have_served; // an attempt on threads
  int fence_count, board_count, board_bytes;
  uint64_t fences[MOST_FENCES];
  Range boards[MOST_BOARDS];
  int offsets[MOST_BOARDS]; // in a view
} Lessons;

typedef struct {
  const __pcc_recursion *recursion;
  Hand *hands;
  int threads;
  bool insists, is_long; // the second is timed by the processor time too
  int64_t deadline;      // if it is a probe: alone, and with no splits
  int64_t began_at;
  FloatState float_state;
  uint64_t callers_frame;
  Strand *root;
  Lessons lessons, next_lessons;

  _Alignas(CACHE_LINE) _Atomic uint32_t ending, news, sleepers, inside;
  // The lock guards the rest, the tree of strands, their claims and marks, and the saved pages.
  _Alignas(CACHE_LINE) _Atomic bool is_locked;
  int queued, idle, waits, eager_splits;
  Strand *first; // the unfinished strand that comes first in serial order, if there are boards
  uint8_t truth[BOARD_BYTES]; // the boards as that one should have found them
} Tasks;
extern Tasks *__pcc_tasks;

// strands.c
Hand *__pcc_own_hand(void); // null for a thread outside the attempt
void __pcc_end_tasks(Ending ending);
_Noreturn void __pcc_stop_tasks(Ending ending);
void __pcc_lock_tasks(void);
static inline void unlock_tasks(void) {
  atomic_store_explicit(&__pcc_tasks->is_locked, false, memory_order_release);
}
// Ends a sort whose first pass, over so many bytes until now, is too quick for threads.
void __pcc_heed_pace(uint64_t bytes);
void __pcc_run_root(Hand *hand, void *record);
void __pcc_serve_tasks(Hand *hand);

// permits.c
void __pcc_revoke_permits(Hand *hand);
void __pcc_merge_claims(const Hand *hand, Strand *parent, const Strand *child);
// Whether it is on a stack or in a heap of the attempt, which an undo leaves alone.
bool __pcc_is_temporary(uint64_t address);

// heaps.c
Range __pcc_block_around(uint64_t address); // empty unless it lies in one of a heap's first blocks

// boards.c
_Noreturn void __pcc_learn_from_conflict(Range access, int kind);
// The addresses around an access to a board that need no further marks.
Range __pcc_use_board(Strand *strand, int board, Range access, int kind, Range earlier);
void __pcc_open_view(Strand *strand, const uint8_t *boards);
void __pcc_load_boards(Strand *root);
void __pcc_store_boards(const Strand *root);
void __pcc_merge_view(Strand *parent, const Strand *child);
void __pcc_audit(const Strand *changed); // after it has ended, forked or joined

// undo.c
bool __pcc_provide_undo(void);
uint64_t __pcc_saved_bytes(void);
Range __pcc_save_pages(Range needed, Range wanted); // returns the part of `wanted` that is saved
bool __pcc_prepare_undo(void); // for an idle thread; false if there was nothing to do
void __pcc_undo_tasks(void);
void __pcc_forget_pages(void);
void __pcc_release_undo(void);

// attempts.c
typedef struct {
  Refusal refusal;
  Ending ending;
  const char *failure; // a premise that does not hold
  bool was_alone;
  int64_t time, busy_time;
} Trial;
// If it `probes`, it starts alone, and asks for workers once the call proves long.
Trial __pcc_attempt_call(const __pcc_recursion *recursion, void *record, int64_t expected_time,
                         bool probes);

#endif
