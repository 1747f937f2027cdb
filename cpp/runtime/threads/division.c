// Long division of 128 bits, for guards over sizes that no array has.
#include "pcc_region.h"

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
