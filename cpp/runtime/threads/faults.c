// Catches the faults of code that runs ahead of the serial loop. Every other fault goes to the
// program's own action.
#include "elf_tables.h"
#include "pool.h"

#include <stdatomic.h>

static const int CAUGHT[] = {SIGSEGV, SIGBUS, SIGFPE};
enum { CAUGHT_COUNT = sizeof CAUGHT / sizeof *CAUGHT };
// These flags mean nothing for a fault. By them, the pools of several modules know one another.
enum { OURS = SA_NOCLDSTOP | SA_NOCLDWAIT };
enum { SIGNAL_STACK_SIZE = 120 * 1024 };

static _Alignas(CACHE_LINE) Catcher catcher;
static _Atomic bool is_catching;
static Signals installed;
static SignalAction programs[CAUGHT_COUNT];

static int index_of(int number) {
  int index = 0;
  while (CAUGHT[index] != number)
    ++index;
  return index;
}

static void pass_on(int number, bool was_sent, void *details, void *context) {
  SignalAction *action = &programs[index_of(number)];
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

static void on_fault(int number, void *details, void *context) {
  bool was_sent = ((const siginfo_t *)details)->si_code <= 0;
  if (was_sent || !is_catching || !(catcher.signals & SIGNAL_BIT(number)) ||
      !catcher.settles(context))
    pass_on(number, was_sent, details, context);
}

// A program that cannot ask for its actions will not miss them, which spares each later loop the
// system calls.
static bool may_stay_installed(void) { return !__pcc_program(HANDLES_SIGNALS); }

// Returns false if another module's pool is catching faults.
static bool install(void) {
  for (int index = 0; index < CAUGHT_COUNT; ++index) {
    if (!(catcher.signals & ~installed & SIGNAL_BIT(CAUGHT[index])))
      continue;
    SignalAction present = action_of(CAUGHT[index]);
    if (!installed && (present.flags & OURS) == OURS && present.handler != on_fault)
      return false;
    installed |= SIGNAL_BIT(CAUGHT[index]);
    if (present.handler == on_fault)
      continue;
    programs[index] = present;
    SignalAction ours =
        is_function(present.handler) ? present : (SignalAction){.flags = SA_RESTART};
    ours.handler = on_fault;
    ours.restorer = __pcc_return_from_handler;
    ours.flags = (ours.flags & ~(unsigned long)SA_RESETHAND) | SA_SIGINFO | HAS_RESTORER | OURS;
    ours.flags |= catcher.may_overflow || may_stay_installed() ? SA_ONSTACK : 0;
    KERNEL(SYS_rt_sigaction, CAUGHT[index], &ours, NULL, sizeof(Signals));
  }
  return true;
}

static void uninstall(void) {
  for (int index = 0; index < CAUGHT_COUNT; ++index)
    if (installed & SIGNAL_BIT(CAUGHT[index]))
      __pcc_replace_action(CAUGHT[index], on_fault, programs[index]);
  installed = 0;
}

// A handler of the program's finds its own actions in place, and may never return.
static void follow_interruption(bool has_ended) {
  if (has_ended)
    install();
  else
    uninstall();
}

bool __pcc_catch_faults(Catcher wanted) {
  catcher = wanted;
  if (!install())
    return false;
  if (wanted.signals & ~__pcc_terms.caught_faults)
    __pcc_terms.caught_faults |= wanted.signals;
  atomic_store_explicit(&is_catching, true, memory_order_release);
  if (!may_stay_installed())
    __pcc_on_interruption = follow_interruption;
  return true;
}

void __pcc_stop_catching_faults(void) {
  if (!may_stay_installed()) {
    __pcc_on_interruption = NULL;
    uninstall();
  }
  atomic_store_explicit(&is_catching, false, memory_order_release);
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

// Returns those that were blocked. In most programs, nothing can block them once they are not.
static Signals unblock_faults(void) {
  static Signals never_blocked;
  static bool is_examined, has_fixed_mask;
  if (!(catcher.signals & ~never_blocked))
    return 0;
  if (!is_examined) {
    has_fixed_mask = may_stay_installed() &&
                     !__pcc_is_imported("sigprocmask pthread_sigmask sigblock sigsetmask sighold "
                                        "pthread_attr_setsigmask_np timer_create mq_notify");
    is_examined = true;
  }
  Signals blocked = set_mask(SIG_UNBLOCK, catcher.signals) & catcher.signals;
  never_blocked |= has_fixed_mask && !blocked ? catcher.signals : 0;
  return blocked;
}

// The pool unblocks the faults of its workers.
Exposure __pcc_expose_thread(bool is_caller) {
  return (Exposure){is_caller ? unblock_faults() : 0,
                    catcher.may_overflow ? provide_signal_stack() : (Stack){0}};
}

void __pcc_cover_thread(Exposure exposure) {
  if (exposure.blocked)
    set_mask(SIG_BLOCK, exposure.blocked);
  if (exposure.stack.low) {
    KERNEL(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL);
    __pcc_free_stack(exposure.stack);
  }
}
