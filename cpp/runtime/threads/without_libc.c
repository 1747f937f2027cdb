// The whole run-time library for a link that has no C library, and so no threads. It refuses every
// loop, and the program runs its original ones.
#include "pcc_offload.h"

__pcc_region *__pcc_open(__pcc_site *site, __pcc_i64 trips, __pcc_i64 work, __pcc_i64 flags) {
  return 0;
}

__pcc_i64 __pcc_run_ahead(const void *loop, void *frame) { return __pcc_largest; }

// As if the workers were always taken.
__pcc_u64 __pcc_holder = 1;
int __pcc_attention;

int __pcc_may_reorder(const __pcc_extent *extents, int count) { return 0; }

int __pcc_may_offload(const __pcc_kernels *kernels, const __pcc_bytes *spans, int count) {
  return 0;
}

// A loop's size may depend on a scan, which then comes before its admission.
void __pcc_scan(__pcc_region *region, const char *cells, __pcc_i64 count, int cell_size,
                int is_signed, __pcc_i64 *low, __pcc_i64 *high) {
  for (; count--; cells += cell_size) {
    __pcc_i64 cell = cell_size == 8 ? *(const __pcc_i64_anywhere *)cells
                     : is_signed    ? *(const __pcc_i32_anywhere *)cells
                                    : (__pcc_i64) * (const __pcc_u32_anywhere *)cells;
    *low = __pcc_lesser(*low, cell);
    *high = __pcc_greater(*high, cell);
  }
}

void __pcc_await_turn(void) {}

void __pcc_check_failed(__pcc_site *site, const char *failure, int counts_entry) {}

// Only a loop that was admitted calls the rest.
__attribute__((used)) static void unreachable(void) { __builtin_trap(); }

#define NEVER_CALLED(name)                                                                         \
  __asm__(".globl " #name "\n.hidden " #name "\n.set " #name ", unreachable")

NEVER_CALLED(__pcc_allow);
NEVER_CALLED(__pcc_ask_permit);
NEVER_CALLED(__pcc_await_lock);
NEVER_CALLED(__pcc_begin_call);
NEVER_CALLED(__pcc_buffer);
NEVER_CALLED(__pcc_claim);
NEVER_CALLED(__pcc_claim_read);
NEVER_CALLED(__pcc_close);
NEVER_CALLED(__pcc_collapse);
NEVER_CALLED(__pcc_compare);
NEVER_CALLED(__pcc_disjoint);
NEVER_CALLED(__pcc_domain_error);
NEVER_CALLED(__pcc_end_call);
NEVER_CALLED(__pcc_end_trip);
NEVER_CALLED(__pcc_first_trip);
NEVER_CALLED(__pcc_fork);
NEVER_CALLED(__pcc_give_back);
NEVER_CALLED(__pcc_grant_columns);
NEVER_CALLED(__pcc_hull);
NEVER_CALLED(__pcc_idle);
NEVER_CALLED(__pcc_inspect);
NEVER_CALLED(__pcc_is_glibcs);
NEVER_CALLED(__pcc_join);
NEVER_CALLED(__pcc_keep_sign);
NEVER_CALLED(__pcc_launch);
NEVER_CALLED(__pcc_leave_tasks);
NEVER_CALLED(__pcc_may_go_on);
NEVER_CALLED(__pcc_next_block);
NEVER_CALLED(__pcc_note_stray);
NEVER_CALLED(__pcc_obtain);
NEVER_CALLED(__pcc_offload);
NEVER_CALLED(__pcc_owns);
NEVER_CALLED(__pcc_pack);
NEVER_CALLED(__pcc_part_start);
NEVER_CALLED(__pcc_pulse);
NEVER_CALLED(__pcc_record);
NEVER_CALLED(__pcc_reduced);
NEVER_CALLED(__pcc_run_phase);
NEVER_CALLED(__pcc_scratch);
NEVER_CALLED(__pcc_set_lag);
NEVER_CALLED(__pcc_set_tiles);
NEVER_CALLED(__pcc_should_split);
NEVER_CALLED(__pcc_size_of);
NEVER_CALLED(__pcc_skipped_columns);
NEVER_CALLED(__pcc_spawn);
NEVER_CALLED(__pcc_task_allocate);
NEVER_CALLED(__pcc_task_free);
