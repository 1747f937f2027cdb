// What the parts that run a region share. Every name that links starts with `__pcc_`.
#ifndef PCC_RUNTIME_H
#define PCC_RUNTIME_H

#include "pcc_region.h"
#include "pool.h"

// Set in the flags of a loop that counts down, by irgraph/emit/threads/conditions.py.
static const int64_t DESCENDS = (int64_t)1 << 61;

// Why an entry of a loop got no threads.
typedef enum {
  ADMITTED,
  ONE_THREAD,
  AFFINITY,
  QUOTA,
  RANKS, // up to here, for lack of cores
  TOO_EARLY,
  BUSY,
  LOST_TIME,
  NO_GAIN,
  SLOWER_COPY,
  COSTLY_CHECKS,
  FEW_TRIPS,
  TAKEN,
  TRAPS,
  GUARD,
  MEMORY,
  SAMPLE,
  NO_WORKERS,
  MAPPED_TWICE,
  FAULT_HANDLER,
  WATCHED_ASSERT,
  REFUSALS
} Refusal;

typedef struct {
  int cores;
  Refusal limit; // what keeps it from more
} Capacity;

typedef struct {
  uint64_t low, high;
  int64_t owner_and_writes; // twice the owner, plus one for a write
} Claim;

typedef struct {
  Claim *items;
  size_t count, capacity;
  bool incomplete; // memory ran out
  bool tangled;    // some claim is a read, or starts before the end of the one before it
  // Once reads are looked up, the items are the written ranges: ascending, and apart.
  bool sealed, conflict;
  size_t finger; // the first item that ends after the start of the last read
} Claims;

typedef struct {
  char *original; // the first byte of the range
  int64_t low;    // its distance from the base
  size_t size, stride;
  bool copy_in;
  int cell_size, kind, combiner; // cell_size is 0 for scratch space
  int64_t copy_count;
  char *allocation, *copies;
  bool *started; // for each copy of a reduced array
} Buffer;

typedef struct Pipeline Pipeline;

// Fetching a line from another core takes as long as a thousand instructions. So a member with one
// block finds all that it needs here, and never reads the region.
struct __pcc_member {
  _Alignas(CACHE_LINE) __pcc_region *region;
  __pcc_body *body;
  void *captures;
  uintptr_t caller;
  FloatState caller_state;
  int number;
  bool has_one_block, by_wall_clock, takes_faults, may_overflow;
  _Atomic bool has_begun;
  __pcc_share share;
  _Atomic uint64_t stock; // the blocks that it has yet to begin: see blocks.c

  uint32_t raised_flags;
  int errno_value;
  int64_t errno_block; // the last block of this member that set errno
  int64_t busy_time, began_at, ended_at;
  int64_t idle_time; // by the clock of `busy_time`, in which it waited for earlier rows
  // For `__pcc_await_turn`: who runs it, and the first block that it may not have finished.
  _Atomic uintptr_t thread;
  _Atomic int64_t progress, thefts;
};

struct __pcc_region {
  __pcc_site *site;
  int64_t trips, estimate;
  int64_t work; // in cycles: the estimate, corrected by earlier times
  int flags, threads, handicap;
  Refusal refusal;
  bool owns_threads, forced, timed, passed_guard;
  bool is_ordered;              // it only stands for an attempt in the admission: see ordered/
  bool asserts, catches_faults; // see assertions.c
  bool descends;                // its last blocks have the data of other loops' first
  bool insists;                 // each member runs on a thread of its own, whatever that costs
  int64_t opened_at, counted_from, stack_use; // the second for PCC_STATS

  // The first blocks of a sample run alone, on the original buffers. The others are even.
  bool is_sample, is_sampling, stays_alone;
  bool explores; // its admission has asked for the sample
  int64_t sampled_blocks, sampled_trips, sampled_time;
  int64_t blocks, block_trips, longer_blocks, lead_trips;
  __pcc_member *members; // set once the region is launched
  char *records;         // they follow the members
  size_t record_size;

  bool is_pipeline, rows_descend, has_block_per_row; // see pipelines.c
  int64_t lag, tiled_columns;                        // the second is 0 without tiles
  Pipeline *pipeline;                                // set once the blocks after the sample are cut

  int caller_errno;
  FloatState caller_state;

  Buffer *buffers;
  int buffer_count;
  Claims claims;
};

// Reading a thread's processor time is a system call, too slow for a short region.
static inline bool is_short(const __pcc_region *region) {
  enum { SHORT_REGION_CYCLES = 1000000 };
  return region->work < SHORT_REGION_CYCLES;
}

// A sample runs the threaded copy on one thread, which a slower copy rules out.
static inline bool may_sample(const __pcc_region *region) { return region->handicap < 2; }

// admission.c
// Starting a worker and ending it take about 300,000 cycles, and the C library locks from then on.
// One region of this size repays that.
enum { REPAYING_CYCLES = 2000000 };

bool __pcc_is_too_early(const __pcc_region *region);       // if so, its work is added up
Refusal __pcc_admit(__pcc_region *region);                 // sets the number of threads
void __pcc_staff(__pcc_region *region, int64_t stack_use); // lowers it to what could be started

// region.c
void __pcc_ask_for_threads(__pcc_region *region);      // sets `refusal` and `owns_threads`
void __pcc_restore_caller(const __pcc_region *region); // its errno and floating-point state
const __pcc_region *__pcc_own_region(void); // of several threads, if the calling one works on one

// assertions.c
bool __pcc_is_failure_watched(void);        // call `__pcc_may_be_mapped_twice` first
bool __pcc_defer_faults(int64_t stack_use); // see `__pcc_catch_faults`
extern _Atomic int __pcc_lock_waiters;

// blocks.c
bool __pcc_cut_into_blocks(__pcc_region *region);
void __pcc_deal_blocks(__pcc_region *region); // sets up the members
bool __pcc_are_done_before(const __pcc_region *region, int64_t block);
void __pcc_keep_errno(__pcc_member *member, int64_t block);

// pipelines.c
bool __pcc_has_long_rows(const __pcc_region *region);
int64_t __pcc_cut_pipeline(__pcc_region *region);  // the number of blocks, or 0 without memory
bool __pcc_next_in_pipeline(__pcc_member *member); // moves `member->share` on, if any is left

// capacity.c
typedef struct {
  int64_t cores, tasks;
} Quota;
Quota __pcc_quota(const char *groups_file, const char *mounts);
typedef struct {
  int allowed, online, ranks; // cores in the affinity mask and on the node; MPI ranks on the node
  bool ranks_share_cores;
  int64_t quota;
} Node;
Capacity __pcc_share_of(Node node);
Node __pcc_node(int64_t now, bool is_brief);
void __pcc_refresh_quota(int64_t now); // and with it the limit on processes
int __pcc_idle_cores(void);            // negative if threads are queueing for them

// load.c
extern __pcc_ledger __pcc_machine; // of all loops together
bool __pcc_machine_is_busy(int64_t now);
void __pcc_suspect_load(void);

// samples.c
enum { MOST_SAMPLED_BLOCKS = 82 };
typedef enum { TOO_QUICK, UNMEASURED, SLOW } Prospect;
Prospect __pcc_prospect(__pcc_site *site, int64_t trips, int64_t estimate, int flags);
int64_t __pcc_expected_work(const __pcc_site *site, int64_t estimate);
void __pcc_learn_pace(__pcc_site *site, int64_t estimate, int64_t cycles, bool had_threads);
void __pcc_forget_pace(__pcc_site *site);
bool __pcc_may_repay_inspectors(__pcc_site *site, int64_t estimate);
bool __pcc_begin_sample(__pcc_region *region); // false while another one of this loop runs
void __pcc_end_sample(__pcc_site *site);
// False at the loop's end, and once the trips that are left prove to be worth threads.
bool __pcc_next_sampled_block(__pcc_member *member);

// levels.c. `SAMPLE` asks to see first what the callees do with the threads.
Refusal __pcc_choose_level(const __pcc_region *region, int threads);
bool __pcc_tries_inward(const __pcc_region *region); // in place of a sample
void __pcc_note_refusal(__pcc_site *site, Refusal refusal);
void __pcc_learn_share(__pcc_site *site, int64_t on_threads, int64_t whole);

// trials.c. The rival may be up to `threads` times as slow.
bool __pcc_rival_runs(__pcc_trial *trial, int threads, const __pcc_region *region);

// gains.c
// In a region under this size, the caller takes a lead: the trips that it can run while its offer
// and the answers travel between cores. It counts in these parts of a block.
enum { LEADING_CYCLES = 100000, LEAD_STEPS = 32 };
extern _Atomic int64_t __pcc_time_on_threads;
int64_t __pcc_busy_time(const __pcc_region *region); // the processor time that its blocks took
void __pcc_judge(const __pcc_region *region, int64_t busy_time); // needs the threads

// tuning.c
int __pcc_tuned_flags(const __pcc_site *, int flags);

// stats.c
extern bool __pcc_keeps_stats;
void __pcc_count(__pcc_site *site, Refusal refusal, int64_t nanoseconds);
void __pcc_count_stages(__pcc_site *site, int64_t nanoseconds, int64_t in_order);

// ledger.c
bool __pcc_is_paused(const __pcc_ledger *ledger, int64_t now);
void __pcc_book(__pcc_ledger *ledger, int64_t gain, int64_t now);

// buffers.c
bool __pcc_fit_buffers(__pcc_region *region);
bool __pcc_copy_buffers(__pcc_region *region);
void __pcc_combine_buffers(const __pcc_region *region);
void __pcc_free_buffers(__pcc_region *region);

#endif
