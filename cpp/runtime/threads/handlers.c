// Stands in for the program's signal handlers while a region is open, so that none runs beside the
// workers. The kernel cannot list them in one call, so rare signals are asked about only now and
// then.
#include "pool.h"

static const int64_t FULL_LOOK_INTERVAL = MILLISECOND, LONG_REGION_CYCLES = 3000000;
static const Signals USUAL = SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGUSR1) |
                             SIGNAL_BIT(SIGUSR2) | SIGNAL_BIT(SIGALRM) | SIGNAL_BIT(SIGTERM) |
                             SIGNAL_BIT(SIGXCPU) | SIGNAL_BIT(SIGVTALRM) | SIGNAL_BIT(SIGPROF);
static const Signals RAISED_BY_LOOPS = FAULTS | SIGNAL_BIT(SIGABRT);

static Handler *_Atomic programs[LAST_SIGNAL + 1];
static _Atomic Signals handled;
static _Atomic int64_t looked_at; // at all signals
// Another thread has installed a handler over the stand-in, and may pass signals on to it.
static Signals covered;

void __pcc_replace_action(int number, Handler *expected, SignalAction action) {
  SignalAction before;
  KERNEL(SYS_rt_sigaction, number, &action, &before, sizeof(Signals));
  if (before.handler != expected)
    KERNEL(SYS_rt_sigaction, number, &before, NULL, sizeof(Signals));
}

// Changes only the function.
static void replace(int number, SignalAction action, Handler *handler) {
  Handler *expected = action.handler;
  action.handler = handler;
  __pcc_replace_action(number, expected, action);
}

#define FOR_EACH(number, signals)                                                                  \
  for (Signals rest = (signals), number; (number = __builtin_ffsl((long)rest)); rest &= rest - 1)

bool __pcc_may_have_handlers(void) {
  return handled || (!looked_at && __pcc_program(HANDLES_SIGNALS));
}

Handler *__pcc_programs_handler(int number) { return programs[number]; }

bool __pcc_handles_faults(void) {
  FOR_EACH(number, RAISED_BY_LOOPS) {
    if (is_function(action_of((int)number).handler))
      return true;
  }
  return false;
}

void __pcc_stand_in(Handler *stand_in, int64_t work) {
  int64_t now = __pcc_wall_time();
  Signals asked = USUAL | handled, found = 0;
  if (work >= LONG_REGION_CYCLES || has_passed(FULL_LOOK_INTERVAL, looked_at, now)) {
    asked = PROGRAMS_SIGNALS & ~RAISED_BY_LOOPS;
    looked_at = now;
  }
  FOR_EACH(number, asked & ~covered) {
    SignalAction action = action_of((int)number);
    found |= is_function(action.handler) ? SIGNAL_BIT(number) : 0;
    if (is_function(action.handler) && action.handler != stand_in) {
      programs[number] = action.handler;
      replace((int)number, action, stand_in);
    }
  }
  handled = found;
}

void __pcc_stand_down(Handler *stand_in) {
  FOR_EACH(number, handled) {
    SignalAction action = action_of((int)number);
    if (action.handler == stand_in)
      replace((int)number, action, programs[number]);
    else if (is_function(action.handler) && action.handler != programs[number])
      covered |= SIGNAL_BIT(number);
  }
}
