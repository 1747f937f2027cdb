// What belongs to a thread, though a serial program takes it to be the process's. This reads the
// registers, because <fenv.h> would make every program link libm.
#include "process.h"

#include <cpuid.h>
#include <xmmintrin.h>

// Both units keep the exceptions in the same order.
enum { EXCEPTIONS = 0x3F, SSE_MASK_SHIFT = 7 };

CLOSE_AT_HAND FloatState __pcc_float_state(void) {
  FloatState state = {_mm_getcsr(), 0};
  __asm__ volatile("fnstcw %0" : "=m"(state.x87));
  return state;
}

CLOSE_AT_HAND void __pcc_set_float_state(FloatState state) {
  FloatState current = __pcc_float_state();
  if (state.sse != current.sse)
    _mm_setcsr(state.sse);
  if (state.x87 != current.x87)
    __asm__ volatile("fldcw %0" : : "m"(state.x87));
}

static uint32_t x87_flags(void) {
  uint16_t status;
  __asm__ volatile("fnstsw %0" : "=m"(status));
  return status & EXCEPTIONS;
}

uint32_t __pcc_float_flags(void) { return (_mm_getcsr() & EXCEPTIONS) | x87_flags(); }

void __pcc_clear_x87_flags(void) { __asm__ volatile("fnclex"); }

void __pcc_reset_float_state(FloatState state) {
  if (x87_flags())
    __pcc_clear_x87_flags();
  __pcc_set_float_state(state);
}

CLOSE_AT_HAND bool __pcc_traps(FloatState state) {
  return (state.sse >> SSE_MASK_SHIFT & state.x87 & EXCEPTIONS) != EXCEPTIONS;
}

// `__builtin_cpu_supports` would need libgcc, which a link may leave out.
static bool detect_avx2(void) {
  enum { SSE_AND_AVX_STATE = 6 };
  unsigned a, b, c, d;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE))
    return false;
  __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
  return (a & SSE_AND_AVX_STATE) == SSE_AND_AVX_STATE && __get_cpuid_count(7, 0, &a, &b, &c, &d) &&
         b & bit_AVX2;
}

bool __pcc_has_avx2(void) {
  static _Atomic int known = -1;
  if (known < 0)
    known = detect_avx2();
  return known;
}
