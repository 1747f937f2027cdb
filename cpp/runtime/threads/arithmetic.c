// The 128-bit arithmetic that guards leave to a call.
#include "pcc_region.h"

static int reaches(__pcc_i64 from, __pcc_i64 to, __pcc_i64 margin) {
  return margin > -__pcc_largest && (__pcc_i128)to - from + margin >= 0;
}

int __pcc_apart(__pcc_i64 a, __pcc_i64 b, __pcc_i64 ahead, __pcc_i64 behind, int may_coincide) {
  return reaches(b, a, ahead) || reaches(a, b, behind) || (may_coincide && a == b);
}

static __pcc_u128 magnitude(__pcc_i128 value) {
  return value < 0 ? -(__pcc_u128)value : (__pcc_u128)value;
}

__pcc_i128 __pcc_divide(__pcc_i128 dividend, __pcc_i128 divisor) {
  if (divisor == (__pcc_i64)divisor && dividend == (__pcc_i64)dividend && divisor != -1)
    return (__pcc_i64)dividend / (__pcc_i64)divisor;
  __pcc_u128 rest = magnitude(dividend), part = magnitude(divisor), quotient = 0;
  for (int bit = 127; bit >= 0; --bit)
    if (rest >> bit >= part) {
      rest -= part << bit;
      quotient |= (__pcc_u128)1 << bit;
    }
  return (__pcc_i128)((dividend < 0) == (divisor < 0) ? quotient : -quotient);
}
