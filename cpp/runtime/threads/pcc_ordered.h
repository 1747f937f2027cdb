// What the code that passes/Ordered generates and the run-time library know of each other.
// docs/internals/ordered.md explains the scheme.
#ifndef PCC_ORDERED_H
#define PCC_ORDERED_H

#include "pcc_region.h"

#ifdef __cplusplus
extern "C" {
#endif

// The slices of an iteration. For one block of iterations, each runs after the one before it.
enum {
  __pcc_head,   // in block order; it writes to shadows, and keeps their old bytes
  __pcc_middle, // the body: on any thread, and it changes nothing of the program's
  __pcc_commit, // in block order, once the block has been validated
  __pcc_output, // in block order, on the caller, for the iterations that have been committed
  __pcc_stages
};

// Why a stage returned. Unless it finished, the block's `__done` is the iteration that it left.
enum {
  __pcc_finished,
  __pcc_cold,     // the iteration leaves the loop, or takes a path that only the original has
  __pcc_full,     // a log or a window has no more room
  __pcc_refused,  // `__pcc_allow` or `__pcc_may_go_on` said no
  __pcc_conflict, // the stage itself saw that running ahead would be wrong
  __pcc_learnt,   // the iteration keeps a block of the arena; it will now get that from the heap
};

enum {
  // Log number `__pcc_stages * from + to` carries values from one stage to a later one.
  // Where the two are equal, it has the old bytes of what that stage overwrote.
  __pcc_logs = __pcc_stages * __pcc_stages,
  __pcc_log_bytes = 1 << 23,
  __pcc_window_bytes = 1 << 22,
  // Window number n starts at n times the stride. Its mask follows at the distance, and has 0xFF
  // for each byte that was written. The odd sizes keep them out of one another's cache sets.
  __pcc_mask_distance = __pcc_window_bytes + 1088,
  __pcc_window_stride = 2 * __pcc_mask_distance + 320,
  __pcc_most_windows = 32,
  __pcc_most_tracks = 128,
  // An arena starts with room for variables, and then has the blocks that an iteration allocates.
  __pcc_arena_bytes = 1 << 25,
  __pcc_frame_bytes = 1 << 23,
  __pcc_frame_alignment = 64,
  // A *stray* is a read by the body that no track covers. Those of a class tend to lie together.
  __pcc_classes = 48,
  __pcc_write_classes = 16, // likewise for writes that may miss the arena
};

// The addresses from `__low` up to `__high`. Stages start a hull as INT64_MAX up to INT64_MIN.
typedef struct {
  __pcc_i64 __low, __high;
} __pcc_span;

// An entry of a log of old bytes ends with this, and starts with the bytes, padded to 8.
typedef struct {
  __pcc_byte *__address;
  __pcc_i64 __size;
} __pcc_overwritten;

// A *track* is a set of accesses, of which a block records the hull.
enum {
  __pcc_recorded,  // the head or the body stores its hull before it returns or polls
  __pcc_shadowed,  // the head's state: each access lies in `__allowed`, which stands for the hull,
                   // and goes to a copy at the distance `__shifts`
  __pcc_late,      // only the commit knows the addresses: each lies in `__allowed`, and it stores
                   // the hull before it returns
  __pcc_errno_cell // the library supplies the address of the caller's errno
};
typedef struct {
  __pcc_u8 __kind, __stage;
  __pcc_i8 __window; // whose writes these are, or -1
  __pcc_u8 __writes;
} __pcc_track;

// Two tracks that must not overlap, in one block or between blocks. With `__across_blocks`, the
// first must only stay clear of what the second was in earlier blocks.
typedef struct {
  __pcc_u8 __first, __second, __across_blocks;
} __pcc_pair;

// A run of iterations, as its stages see it.
typedef struct {
  // The loop's inputs and carried values. The head moves its own on if it finishes. The commit and
  // the output leave theirs as they were at the start of iteration `__done`, or after the last.
  __pcc_byte *__frame;
  const __pcc_byte *__entering; // the head's part of the frame, as it was before this block
  __pcc_i64 __trips;            // at least 1
  __pcc_i64 __done;             // stored as each iteration starts, so it is right after a fault
  __pcc_byte *__logs[__pcc_logs];
  // Bytes written. A log of old bytes is appended to, and its count is always up to date. The
  // commit empties its own as each iteration starts.
  __pcc_i64 __used[__pcc_logs];
  // A stage that sets errno moves it here, with a time that orders it among the block's others.
  struct {
    __pcc_i64 __time, __value;
  } __errors[__pcc_stages];
  __pcc_byte *__windows;                   // 64-byte aligned; masks are zero when a body starts
  __pcc_i64 __origins[__pcc_most_windows]; // the address of a window's byte 0; 0 until it is used
  __pcc_span __hulls[__pcc_most_tracks], __allowed[__pcc_most_tracks];
  __pcc_i64 __shifts[__pcc_most_tracks];
  // A subroutine, or a function of the heap, leaves here why its caller is to stop.
  int __cause;
  __pcc_i64 __fuel, __polls; // of subroutines
  __pcc_byte *__arena;
  __pcc_i64 __frames; // its bytes that hold variables
  // Strays within the first need no note. The rest are blocks that the iteration has from the heap.
  __pcc_span __recent[__pcc_classes + __pcc_write_classes];
} __pcc_block;

// errno is 0 when it is called, if the loop may set it.
typedef int __pcc_stage(__pcc_block *);

// What the library has learnt of one loop. Its numbers are zero at first, but for the first.
typedef struct {
  __pcc_i64 __first_trips; // that an entry runs in the original loop before it asks; may be 0
  __pcc_i64 __learnt[17];
} __pcc_history;

enum {
  __pcc_insists = 1,          // use threads even where they do not pay, for the first entries
  __pcc_sets_errno = 2,       // some stage may
  __pcc_draws_random = 4,     // the head calls `rand` or `random`
  __pcc_draws_rand48 = 8,     // the head calls `drand48`, `lrand48` or `mrand48`
  __pcc_may_come_back = 16,   // some cold path leads to the next iteration
  __pcc_unbounded_calls = 32, // a stage recurses, so it may overflow its stack
  __pcc_commit_may_stop = 64,
  __pcc_passes_seeds = 128, // a stage calls `rand_r`, `erand48`, `nrand48` or `jrand48`
  __pcc_has_arena = 256,
  __pcc_uses_heap = 512,
  __pcc_has_strays = 1024,
  __pcc_formats = 2048, // the body calls `snprintf`, `strtod` or the like
};

typedef struct {
  __pcc_site *__site;
  __pcc_history *__history;
  __pcc_stage *__code[__pcc_stages]; // null for a commit or an output with nothing to do
  // If not null, the caller runs it on the frame before threads start, and 0 refuses them.
  int (*__admits)(const __pcc_byte *__frame);
  const __pcc_track *__tracks;
  const __pcc_pair *__pairs;
  __pcc_i64 __track_count, __pair_count, __window_count;
  __pcc_i64 __logs_in_use; // a bit for each
  __pcc_i64 __head_offset, __head_size;
  __pcc_i64 __stack_use, __flags;
  // If not null, the body writes in place, records nothing and never stops. This runs after the
  // head of one iteration, and reports its accesses, so that the library can tell how many
  // iterations from there on are independent.
  __pcc_stage *__inspector;
} __pcc_ordered_loop;

// A frame starts with this. Each entry of the loop sets `__visits` to 0.
typedef struct {
  __pcc_i64 __visits, __noted[7];
} __pcc_entry;

#pragma GCC visibility push(hidden)

// Called between two iterations of the original loop. It runs any number of the next ones, and
// leaves the frame, memory, errno and the floating-point flags as they would have. Returns how many
// iterations, at least 1, the original is to run before it calls again.
__attribute__((__nothrow__)) __pcc_i64 __pcc_run_ahead(const __pcc_ordered_loop *,
                                                       __pcc_entry *__frame);

// An access lies outside its track's `__allowed`. Widens or moves that to hold it, or returns 0.
__attribute__((__nothrow__)) int __pcc_allow(__pcc_block *, int __track, __pcc_i64 __low,
                                             __pcc_i64 __high);

// The body polls this from inner loops, with its hulls stored, since what runs ahead may never end.
__attribute__((__nothrow__, __preserve_most__)) int __pcc_may_go_on(__pcc_block *);

// An inspector's access, which lies `__step` further on in each iteration. Returns a cause to stop,
// or 0. Scratch space is filled and read back in the window of the track.
enum { __pcc_in_place, __pcc_fills, __pcc_reads_back };
__attribute__((__nothrow__)) int __pcc_inspect(__pcc_block *, __pcc_i64 __address, __pcc_i64 __step,
                                               __pcc_i64 __size, int __track, int __use);
// What an inspector reports holds only while this number of so many bits is negative, or is not.
__attribute__((__nothrow__)) void __pcc_keep_sign(__pcc_block *, __pcc_i64 __number,
                                                  __pcc_i64 __step, __pcc_i64 __bits);

// The heap, for a body. Up to 64 sites can be told apart. The commit may release blocks too.
__attribute__((__nothrow__)) void *__pcc_obtain(__pcc_block *, __pcc_u64 __size,
                                                __pcc_u64 __alignment, int __site);
__attribute__((__nothrow__)) void __pcc_give_back(__pcc_block *, __pcc_byte *__start, int __stage);
// At least the size that was asked for. It stops the body unless the iteration owns the block.
__attribute__((__nothrow__)) __pcc_u64 __pcc_size_of(__pcc_block *, __pcc_byte *__start);
// It stops the body if the order of the two addresses depends on where a new block lies.
__attribute__((__nothrow__)) void __pcc_compare(__pcc_block *, __pcc_byte *, __pcc_byte *);
__attribute__((__nothrow__)) void __pcc_end_trip(__pcc_block *);

// A write misses the arena and its class's `__recent`. Whether it lies in a block that the
// iteration has from the heap.
__attribute__((__nothrow__, __preserve_all__)) int __pcc_owns(__pcc_block *, __pcc_i64 __address,
                                                              __pcc_u64 __size, int __class);
// A read misses the arena and its class's `__recent`. The result means nothing.
__attribute__((__nothrow__, __preserve_all__)) int
__pcc_note_stray(__pcc_block *, __pcc_i64 __address, __pcc_u64 __size, int __class);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
