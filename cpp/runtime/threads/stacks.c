// The calling thread's stack: how large it is, what lies on it, and a way off it for code that
// needs more room than the serial loop did.
#include "pcc_region.h"
#include "process.h"

#include <stdatomic.h>
#include <sys/sysinfo.h>
#include <ucontext.h>

// For the C library, signal handlers, spilled registers and sanitizers.
enum { SPARE_ROOM = 1 << 20 };
// Any stack that runs a loop is taken to have this much to spare.
enum { HARMLESS_USE = 4096 };
enum { USER_CODE_SEGMENT = 0x33 };

extern void *__libc_stack_end;

typedef struct {
  uintptr_t inside, low, high;
} Bounds;

static bool holds(Bounds bounds, uintptr_t place) {
  return bounds.low <= place && place < bounds.high;
}

static bool find_bounds(const Mapping *mapping, void *context) {
  Bounds *bounds = context;
  if (bounds->inside < mapping->low || bounds->inside >= mapping->high)
    return true;
  *bounds = (Bounds){bounds->inside, mapping->low, mapping->high};
  return false;
}

// The stack's own mapping, which for a coroutine may be the whole heap. Empty if it is unknown.
static Bounds own_mapping(void) {
  Bounds bounds = {(uintptr_t)__builtin_frame_address(0), 0, 0};
  __pcc_visit_mappings(find_bounds, &bounds);
  return bounds;
}

// With no limit, it can grow until memory runs out.
static int64_t main_stack_size(void) {
  int64_t limit = soft_limit(RLIMIT_STACK);
  struct sysinfo machine = {0};
  if (limit <= INT32_MAX || KERNEL(SYS_sysinfo, &machine))
    return limit;
  return least(limit, (int64_t)((machine.totalram + machine.totalswap) * machine.mem_unit));
}

// The same, but read again only for another thread or stack.
static Bounds remembered_mapping(void) {
  static atomic_flag is_in_use = ATOMIC_FLAG_INIT;
  static Bounds last;
  static long last_task;
  if (atomic_flag_test_and_set(&is_in_use))
    return own_mapping();
  long task = KERNEL(SYS_gettid);
  if (task != last_task || !holds(last, (uintptr_t)&task))
    last = own_mapping();
  last_task = task;
  Bounds bounds = last;
  atomic_flag_clear(&is_in_use);
  return bounds;
}

static bool is_on_main_stack(const void *place) {
  return (uintptr_t)__libc_stack_end - (uintptr_t)place < (uint64_t)main_stack_size();
}

// glibc keeps a thread's own data at the top of its stack.
bool __pcc_shares_threads_stack(const void *place) {
  if (is_on_main_stack(__builtin_frame_address(0)))
    return is_on_main_stack(place);
  Bounds bounds = remembered_mapping();
  return KERNEL(SYS_gettid) != KERNEL(SYS_getpid) && holds(bounds, (uintptr_t)place) &&
         holds(bounds, own_thread());
}

// 0 if it is unknown.
static size_t own_stack_size(void) {
  if (is_on_main_stack(__builtin_frame_address(0)))
    return main_stack_size();
  Bounds bounds = remembered_mapping();
  return bounds.high - bounds.low;
}

// Where a handler that may be running would return to. While it runs, its signal is blocked, unless
// it was installed to stay open.
static uintptr_t suspected_restorer(Signals blocked) {
  for (int number = 1; number <= LAST_SIGNAL; ++number) {
    SignalAction action = action_of(number);
    if (action.flags & HAS_RESTORER && (blocked & SIGNAL_BIT(number) || action.flags & SA_NODEFER))
      return (uintptr_t)action.restorer;
  }
  return 0;
}

// The kernel enters a handler with the restorer's address on the stack, and the context above it.
bool __pcc_may_be_in_handler(Signals blocked) {
  uintptr_t restorer = __pcc_program(HANDLES_SIGNALS) ? suspected_restorer(blocked) : 0;
  if (!restorer)
    return false;
  Bounds bounds = own_mapping();
  for (const uintptr_t *word = (const uintptr_t *)bounds.inside;
       (uintptr_t)(word + 1) + offsetof(ucontext_t, uc_sigmask) <= bounds.high; ++word) {
    const ucontext_t *context = (const ucontext_t *)(word + 1);
    if (*word == restorer && !context->uc_link &&
        (uint16_t)context->uc_mcontext.gregs[REG_CSGSFS] == USER_CODE_SEGMENT)
      return true;
  }
  return !bounds.high;
}

size_t __pcc_stack_size_for(int64_t use) {
  size_t callers = use & __pcc_unbounded_stack ? own_stack_size() : 1;
  // A copy of a function may have a larger frame than the original.
  return callers ? callers + callers / 4 + 2 * (use & ~__pcc_unbounded_stack) + SPARE_ROOM : 0;
}

// The frame pointer lets debuggers and unwinders find the way back.
__attribute__((naked, noinline)) static void call_on(void *argument, void (*function)(void *),
                                                     char *top) {
  __asm__("pushq %rbp\n"
          ".cfi_def_cfa_offset 16\n"
          ".cfi_offset %rbp, -16\n"
          "movq %rsp, %rbp\n"
          ".cfi_def_cfa_register %rbp\n"
          "movq %rdx, %rsp\n"
          "callq *%rsi\n"
          "leave\n"
          ".cfi_def_cfa %rsp, 8\n"
          "retq");
}

void __pcc_call_with_room(int64_t use, void (*function)(void *), void *argument) {
  size_t size = (use & ~__pcc_unbounded_stack) > HARMLESS_USE ? __pcc_stack_size_for(use) : 0;
  // A fortified `longjmp` out of a handler refuses to go to a lower address.
  Stack stack = size ? __pcc_allocate_stack(size, &size) : (Stack){NULL, 0};
  if (!stack.low) {
    function(argument);
    return;
  }
  call_on(argument, function, stack.low + stack.size);
  __pcc_free_stack(stack);
}
