// What belongs to a thread, though a serial program takes it to be the process's. This reads the
// registers, because <fenv.h> would make every program link libm.
#include "runtime.h"

#include <pthread.h>
#include <signal.h>
#include <xmmintrin.h>

// Both units keep the exceptions in the same order.
enum { EXCEPTIONS = 0x3F, SSE_MASK_SHIFT = 7 };

FloatState __pcc_float_state(void) {
  FloatState state = {_mm_getcsr(), 0};
  __asm__ volatile("fnstcw %0" : "=m"(state.x87));
  return state;
}

void __pcc_set_float_state(FloatState state) {
  FloatState current = __pcc_float_state();
  if (state.sse != current.sse)
    _mm_setcsr(state.sse);
  if (state.x87 != current.x87)
    __asm__ volatile("fldcw %0" : : "m"(state.x87));
}

uint32_t __pcc_float_flags(void) {
  uint16_t x87_status;
  __asm__ volatile("fnstsw %0" : "=m"(x87_status));
  return (_mm_getcsr() | x87_status) & EXCEPTIONS;
}

void __pcc_clear_x87_flags(void) { __asm__ volatile("fnclex"); }

bool __pcc_traps(FloatState state) {
  return (state.sse >> SSE_MASK_SHIFT & state.x87 & EXCEPTIONS) != EXCEPTIONS;
}

// The program's handlers, `pause` and `sigwait` expect its own threads to get its signals.
void __pcc_refuse_signals(void) {
  static _Thread_local bool done;
  if (done)
    return;
  done = true;
  static const int own[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGSYS, SIGPROF};
  sigset_t blocked;
  sigfillset(&blocked);
  for (size_t i = 0; i < sizeof own / sizeof *own; ++i)
    sigdelset(&blocked, own[i]);
  pthread_sigmask(SIG_BLOCK, &blocked, NULL);
}
