// Keeps the iterations after a failed assertion out of the program's sight.
//
// A thread that fails an assertion or faults waits for all earlier blocks. None of those can be
// stuck behind an endless later one, since a member runs its stock of blocks in ascending order.
#include "elf_tables.h"
#include "runtime.h"

#include <ucontext.h>

// A fault may have struck under the lock of shared updates, and so keep earlier blocks from ending.
static const int64_t LONGEST_DEADLOCK = 1000 * MILLISECOND;

extern const char c_failure[] __asm__("__assert_fail") IF_LINKED;
extern const char glibcs_failure_helper[] __asm__("__assert_fail_base") IF_IN_THIS_LINK;
extern const char cxx_failure[] __asm__("_ZSt21__glibcxx_assert_failPKciS0_S0_") IF_LINKED;
extern const char in_cxx_library[] __asm__("_ZNSt6locale7classicEv") IF_LINKED;
extern const char linked_abort[] __asm__("abort") IF_LINKED;
extern const char __interceptor_abort[] IF_LINKED;

_Atomic int __pcc_lock_waiters;

static void await_turn(int64_t longest_deadlock) {
  const __pcc_region *region = __pcc_own_region();
  if (!region)
    return;
  const __pcc_member *first = region->members, *end = first + region->threads;
  int64_t own_block = 0;
  for (const __pcc_member *member = first; member != end; ++member)
    if (member->thread == own_thread() && member->progress < region->blocks)
      own_block = member->progress;
  for (int64_t stuck = 0; stuck < longest_deadlock && !__pcc_are_done_before(region, own_block);) {
    KERNEL(SYS_nanosleep, &(struct timespec){.tv_nsec = MILLISECOND}, NULL);
    stuck = __pcc_lock_waiters ? stuck + MILLISECOND : 0;
  }
}

void __pcc_await_turn(void) { await_turn(INT64_MAX); }

// The handler's own mask could keep the thread from being parked while it waits.
static bool await_turn_to_fault(void *context) {
  Signals in_handler = set_mask(SIG_SETMASK, ((ucontext_t *)context)->uc_sigmask.__val[0]);
  await_turn(LONGEST_DEADLOCK);
  set_mask(SIG_SETMASK, in_handler);
  return false;
}

bool __pcc_defer_faults(int64_t stack_use) {
  Signals signals = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE);
  return __pcc_catch_faults(
      (Catcher){await_turn_to_fault, signals, stack_use & __pcc_unbounded_stack});
}

// Whether the program has replaced or wrapped a function that a failed assertion calls.
static bool find_own_failure(void) {
  // In glibc's archive, one small object holds the helper and then the function.
  if (__pcc_is_static())
    return c_failure && (uintptr_t)c_failure - (uintptr_t)glibcs_failure_helper >= PAGE;
  if (!__pcc_is_glibcs(c_failure))
    return true;
  return cxx_failure && ((in_cxx_library && !__pcc_share_module(cxx_failure, in_cxx_library)) ||
                         (!__interceptor_abort && !__pcc_is_glibcs(linked_abort)));
}

static bool has_own_failure(void) {
  enum { UNKNOWN, NO, YES };
  static _Atomic int answer;
  if (answer == UNKNOWN)
    answer = find_own_failure() ? YES : NO;
  return answer == YES;
}

// An MPI library's own handler only prints a backtrace.
static bool handles_abort(void) {
  Handler *handler = __pcc_program(HANDLES_SIGNALS) ? action_of(SIGABRT).handler : NULL;
  return is_function(handler) &&
         (!__pcc_ranks_on_node() || __pcc_is_static() || __pcc_is_programs(handler));
}

bool __pcc_is_failure_watched(void) {
  return __pcc_shares_memory() || has_own_failure() || handles_abort();
}
