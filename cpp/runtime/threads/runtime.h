// What the parts that run a region share. Every name that links starts with `__pcc_`.
#ifndef PCC_RUNTIME_H
#define PCC_RUNTIME_H

#include "pcc_region.h"
#include "pool.h"

// Why an entry of a loop got no threads.
typedef enum {
  ADMITTED,
  TOO_EARLY,
  ONE_THREAD,
  AFFINITY,
  QUOTA,
  RANKS,
  BUSY,
  LOST_TIME,
  NO_GAIN,
  TAKEN,
  TRAPS,
  GUARD,
  MEMORY,
  SAMPLE,
  NO_WORKERS,
  MAPPED_TWICE,
  FAULT_HANDLER,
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

struct __pcc_member {
  _Alignas(CACHE_LINE) __pcc_region *region;
  int number;
  uint32_t raised_flags;
  int64_t busy_time;
  int64_t errno_block; // the last block of this member that set errno
  int errno_value;
  int64_t runs, next, end; // how many runs of blocks it has taken, and the rest of the last
  __pcc_share share;
  // For `__pcc_await_turn`: who runs it, and the first block that it may not have finished.
  _Atomic uintptr_t thread;
  _Atomic int64_t progress;
};

struct __pcc_region {
  __pcc_site *site;
  int64_t trips, work, blocks;
  int flags, threads;
  Refusal refusal;
  bool owns_threads, forced, timed, passed_guard;
  bool insists; // each member runs on a thread of its own, whatever that costs
  int64_t opened_at, stack_use;

  int caller_errno;
  FloatState caller_state;

  Claims claims;
  Buffer *buffers;
  int buffer_count;
  __pcc_member *members; // set once the region is launched; the records follow them
  size_t record_size;
  int64_t next_block; // of a dynamic or guided schedule
};

// admission.c
extern __pcc_ledger __pcc_machine;                         // of all loops together
Refusal __pcc_admit(__pcc_region *region);                 // sets the number of threads
void __pcc_staff(__pcc_region *region, int64_t stack_use); // lowers it to what could be started

// blocks.c
bool __pcc_cut_into_blocks(__pcc_region *region);
void __pcc_keep_errno(__pcc_member *member, int64_t block);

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
bool __pcc_machine_is_full(void);

// samples.c
typedef enum { TOO_QUICK, UNMEASURED, SLOW } Prospect;
Prospect __pcc_prospect(__pcc_site *site, int64_t work);
void __pcc_sample(__pcc_site *site, int64_t work, int64_t nanoseconds); // needs the threads

// trials.c
bool __pcc_is_better_serial(__pcc_trial *trial, int threads, int64_t work, int64_t now);

// stats.c
extern bool __pcc_keeps_stats;
void __pcc_count(__pcc_site *site, Refusal refusal, int64_t nanoseconds);

// ledger.c
bool __pcc_is_paused(const __pcc_ledger *ledger, int64_t now);
void __pcc_book(__pcc_ledger *ledger, int64_t gain, int64_t now);

// buffers.c
bool __pcc_fit_buffers(__pcc_region *region);
bool __pcc_copy_buffers(__pcc_region *region);
void __pcc_combine_buffers(const __pcc_region *region);
void __pcc_free_buffers(__pcc_region *region);

#endif
