// A head or a body may run past the loop's exit, or on stale data. So for the length of an attempt,
// their faults only end the stage. Every other one goes to the program's own action.
#include "ordered.h"

#include <stdatomic.h>
#include <ucontext.h>

static const int CAUGHT[] = {SIGSEGV, SIGBUS};
enum { CAUGHT_COUNT = sizeof CAUGHT / sizeof *CAUGHT };
static const Signals CAUGHT_SIGNALS = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS);
// These flags mean nothing for a fault. By them, the pools of several modules know one another.
enum { OURS = SA_NOCLDSTOP | SA_NOCLDWAIT };
enum { SIGNAL_STACK_SIZE = 120 * 1024, GUARDED_FRAME_SIZE = 1024 };

static Attempt *_Atomic catching;
static SignalAction programs[CAUGHT_COUNT];

static void land(WayOut *way_out) {
  __asm__ volatile("emms"); // the stage may have left numbers on the x87 stack
  __builtin_longjmp(way_out->registers, 1);
}

static WayOut *own_way_out(void) {
  const Attempt *attempt = catching;
  for (int number = 0; attempt && number < attempt->threads; ++number) {
    const Runner *runner = &attempt->runners[number];
    if (runner->thread == own_thread() && runner->way_out)
      return runner->way_out;
  }
  return NULL;
}

static void pass_on(int number, bool was_sent, void *details, void *context) {
  SignalAction *action = &programs[number == SIGBUS];
  Handler *handler = action->handler;
  if (is_function(handler)) {
    if (action->flags & SA_RESETHAND)
      action->handler = NULL;
    handler(number, details, context);
  } else if (!was_sent || !handler) {
    // The process ends, as soon as the instruction runs again or the signal is unblocked.
    KERNEL(SYS_rt_sigaction, number, action, NULL, sizeof(Signals));
    if (was_sent)
      KERNEL(SYS_tgkill, KERNEL(SYS_getpid), KERNEL(SYS_gettid), number);
  }
}

// It returns to `land`, so that the kernel puts back all else that it changed for the handler.
static void on_fault(int number, void *details, void *context) {
  bool was_sent = ((const siginfo_t *)details)->si_code <= 0;
  WayOut *way_out = was_sent ? NULL : own_way_out();
  if (!way_out) {
    pass_on(number, was_sent, details, context);
    return;
  }
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  registers[REG_RIP] = (greg_t)land;
  registers[REG_RDI] = (greg_t)way_out;
  registers[REG_RSP] = (greg_t)(way_out->stack - sizeof(void *)); // as after a call
}

static void install(int index, SignalAction present) {
  if (present.handler == on_fault)
    return;
  programs[index] = present;
  SignalAction ours = is_function(present.handler) ? present : (SignalAction){.flags = SA_RESTART};
  ours.handler = on_fault;
  ours.restorer = __pcc_return_from_handler;
  ours.flags = (ours.flags & ~(unsigned long)SA_RESETHAND) | SA_SIGINFO | HAS_RESTORER | OURS;
  ours.flags |= catching->loop->__flags & __pcc_unbounded_calls ? SA_ONSTACK : 0;
  KERNEL(SYS_rt_sigaction, CAUGHT[index], &ours, NULL, sizeof(Signals));
}

static void uninstall(void) {
  for (int index = 0; index < CAUGHT_COUNT; ++index)
    __pcc_replace_action(CAUGHT[index], on_fault, programs[index]);
}

// A handler of the program's finds its own actions in place, and may never return.
static void follow_interruption(bool has_ended) {
  if (!has_ended)
    uninstall();
  for (int index = 0; has_ended && index < CAUGHT_COUNT; ++index)
    install(index, action_of(CAUGHT[index]));
}

bool __pcc_catch_faults(Attempt *attempt) {
  SignalAction first = action_of(CAUGHT[0]);
  if ((first.flags & OURS) == OURS && first.handler != on_fault)
    return false;
  catching = attempt;
  install(0, first);
  install(1, action_of(CAUGHT[1]));
  __pcc_on_interruption = follow_interruption;
  return true;
}

void __pcc_stop_catching_faults(void) {
  __pcc_on_interruption = NULL;
  uninstall();
  catching = NULL;
}

// A stack that has overflowed has no room for the handler.
static Stack provide_signal_stack(void) {
  stack_t present = {0};
  KERNEL(SYS_sigaltstack, NULL, &present);
  Stack stack =
      present.ss_flags & SS_DISABLE ? __pcc_allocate_stack(SIGNAL_STACK_SIZE, NULL) : (Stack){0};
  if (stack.low)
    KERNEL(SYS_sigaltstack, (&(stack_t){.ss_sp = stack.low, .ss_size = stack.size}), NULL);
  return stack;
}

Exposure __pcc_expose_thread(const Attempt *attempt, Runner *runner) {
  atomic_store_explicit(&runner->thread, own_thread(), memory_order_relaxed);
  return (Exposure){set_mask(SIG_UNBLOCK, CAUGHT_SIGNALS) & CAUGHT_SIGNALS,
                    attempt->loop->__flags & __pcc_unbounded_calls ? provide_signal_stack()
                                                                   : (Stack){0}};
}

void __pcc_cover_thread(Exposure exposure) {
  if (exposure.blocked)
    set_mask(SIG_BLOCK, exposure.blocked);
  if (exposure.stack.low) {
    KERNEL(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL);
    __pcc_free_stack(exposure.stack);
  }
}

int __pcc_run_guarded(Runner *runner, __pcc_stage *stage, __pcc_block *block) {
  WayOut way_out = {.stack = (char *)__builtin_frame_address(0) - GUARDED_FRAME_SIZE};
  if (__builtin_setjmp(way_out.registers)) {
    runner->way_out = NULL;
    return FAULTED;
  }
  atomic_store_explicit(&runner->way_out, &way_out, memory_order_release);
  int cause = stage(block);
  atomic_store_explicit(&runner->way_out, NULL, memory_order_release);
  return cause;
}
