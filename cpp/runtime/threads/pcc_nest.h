/* What restructured nests call. It follows pcc_region.h, and keeps to the same rules. */
#ifndef __PCC_NEST_H
#define __PCC_NEST_H

#include "pcc_region.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The bytes from `__low` up to `__high`, counted from `__base`. If there are rows, they count from
   each of the pointers that lie `__row_step` apart from `__base` on. */
typedef struct {
  const __pcc_byte *__base;
  __pcc_i64 __low, __high, __writes, __rows, __row_step;
} __pcc_extent;

/* In a pipeline: how far along the second loop the task before has come, and this one. */
typedef struct {
  const __pcc_i64 *__leader;
  __pcc_i64 *__own;
} __pcc_turn;

/* What a panel holds: a statement's factors for some rows or columns, and the terms `__from` to
   `__to`. Statements count from 1 here, so that 0 means an empty panel. */
typedef struct {
  __pcc_i64 __statement, __low, __high, __from, __to;
} __pcc_packing;

/* The values `__from` to `__to` of a loop, of which a task gets a multiple of `__grain`. */
typedef struct {
  __pcc_i64 __from, __to, __grain;
} __pcc_stretch;

/* Runs a part of a phase, given by a stretch of each loop that the threads may share. */
typedef void __pcc_task(void *__inputs, const __pcc_stretch *__part, __pcc_turn __turn);

enum { __pcc_even, __pcc_uneven, __pcc_pipeline };

#pragma GCC visibility push(hidden)

/* Whether a nest may change its order: no written byte lies in two extents, and nothing traps. */
__attribute__((__nothrow__)) int __pcc_may_reorder(const __pcc_extent *, int __count);

/* Runs a task for all values of `__count` loops, at most 5, on threads if that pays. A loop is cut
   only if those before it have too few values. A pipeline has one, and its tasks get at most
   `__size` values. `__work` is in cycles, or 0 if it is too little. `__stack_use` is as for
   `__pcc_launch`. */
void __pcc_run_phase(__pcc_site *, __pcc_task *, void *__inputs, const __pcc_stretch *__loops,
                     int __count, __pcc_i64 __size, int __sharing, __pcc_i64 __work, int __flags,
                     __pcc_i64 __stack_use);

/* Sets errno as the root of a negative number does. */
__attribute__((__nothrow__)) void __pcc_domain_error(void);

/* Passes time, more politely as `__round` grows. */
__attribute__((__nothrow__)) void __pcc_idle(__pcc_i64 __round);

#pragma GCC visibility pop

/* These two are compiled with the user's code, so that ThreadSanitizer sees them. */
static __inline__ __attribute__((__nodebug__)) void __pcc_await(__pcc_turn __turn,
                                                                __pcc_i64 __place) {
  __pcc_i64 __round = 0;
  while (__atomic_load_n(__turn.__leader, /* acquire */ 2) < __place)
    __pcc_idle(++__round);
}

static __inline__ __attribute__((__nodebug__)) void __pcc_reach(__pcc_turn __turn,
                                                                __pcc_i64 __place) {
  __atomic_store_n(__turn.__own, __place, /* release */ 3);
}

static __inline__ __attribute__((__always_inline__, __nodebug__)) __pcc_i64
__pcc_lesser(__pcc_i64 __a, __pcc_i64 __b) {
  return __a < __b ? __a : __b;
}

static __inline__ __attribute__((__always_inline__, __nodebug__)) __pcc_i64
__pcc_greater(__pcc_i64 __a, __pcc_i64 __b) {
  return __a > __b ? __a : __b;
}

/* Whether the panel lacks these factors. If so, it is recorded as holding them. */
static __inline__ __attribute__((__always_inline__, __nodebug__)) int
__pcc_must_pack(__pcc_packing *__held, __pcc_i64 __statement, __pcc_i64 __low, __pcc_i64 __high,
                __pcc_i64 __from, __pcc_i64 __to) {
  if (__held->__statement == __statement && __held->__low == __low && __held->__high == __high &&
      __held->__from <= __from && __to <= __held->__to)
    return 0;
  __held->__statement = __statement;
  __held->__low = __low;
  __held->__high = __high;
  __held->__from = __from;
  __held->__to = __to;
  return 1;
}

/* Empties a panel that holds anything but that statement's factors for just these terms. */
static __inline__ __attribute__((__always_inline__, __nodebug__)) void
__pcc_keep_only(__pcc_packing *__held, __pcc_i64 __statement, __pcc_i64 __from, __pcc_i64 __to) {
  if (__held->__statement != __statement || __held->__from != __from || __held->__to != __to)
    __held->__statement = 0;
}

/* The sum is an integer's, since it may lie beyond the array. */
static __inline__ __attribute__((__always_inline__, __nodebug__)) void
__pcc_prefetch(const void *__base, __pcc_u64 __offset) {
  __builtin_prefetch((const void *)((__pcc_u64)__base + __offset));
}

/* Whether `__work` is at least `__least`, and all such work so far at least `__first`. */
static __inline__ __attribute__((__always_inline__, __nodebug__)) int
__pcc_adds_up(__pcc_i64 *__total, __pcc_i64 __work, __pcc_i64 __least, __pcc_i64 __first) {
  return __work >= __least && (__atomic_load_n(__total, /* relaxed */ 0) >= __first ||
                               __atomic_add_fetch(__total, __work, 0) >= __first);
}

/* A value that has passed through a call is no constant to clang's front end, and no product that
   it could fuse with a sum. */
static __inline__ __attribute__((__always_inline__, __nodebug__)) __pcc_i64
__pcc_opaque_integer(__pcc_i64 __a) {
  return __a;
}

static __inline__ __attribute__((__always_inline__, __nodebug__)) __pcc_f32
__pcc_opaque_f32(__pcc_f32 __a) {
  return __a;
}

static __inline__ __attribute__((__always_inline__, __nodebug__)) __pcc_f64
__pcc_opaque_f64(__pcc_f64 __a) {
  return __a;
}

/* A call that may set errno keeps a loop from vectors, so these only note that it would: that the
   root is a NaN and its operand is none. They look at the bits, since clang may compare numbers
   with an instruction that raises FE_INVALID for a quiet NaN. A NaN's magnitude exceeds infinity's.
 */
static __inline__ __attribute__((__always_inline__, __nodebug__)) __pcc_f32
__pcc_root_f32(__pcc_f32 __a, int *__negative) {
  __pcc_f32 __root = __builtin_elementwise_sqrt(__a);
  __pcc_i32 __before = 0x7F800000 - (*(__pcc_i32_anywhere *)&__a & 0x7FFFFFFF);
  __pcc_i32 __after = 0x7F800000 - (*(__pcc_i32_anywhere *)&__root & 0x7FFFFFFF);
  *__negative |= (__after & ~__before) >> 31;
  return __root;
}

static __inline__ __attribute__((__always_inline__, __nodebug__)) __pcc_f64
__pcc_root_f64(__pcc_f64 __a, int *__negative) {
  __pcc_f64 __root = __builtin_elementwise_sqrt(__a);
  __pcc_i64 __before = 0x7FF0000000000000L - (*(__pcc_i64_anywhere *)&__a & __pcc_largest);
  __pcc_i64 __after = 0x7FF0000000000000L - (*(__pcc_i64_anywhere *)&__root & __pcc_largest);
  *__negative |= (int)((__after & ~__before) >> 63);
  return __root;
}

static __inline__ __attribute__((__always_inline__, __nodebug__)) void
__pcc_end_roots(int __negative) {
#ifndef __NO_MATH_ERRNO__
  if (__negative)
    __pcc_domain_error();
#endif
}

/* The divisor is positive. */
static __inline__ __attribute__((__always_inline__, __nodebug__)) __pcc_i64
__pcc_floor(__pcc_i64 __a, __pcc_i64 __b) {
  return __a / __b - (__a % __b < 0);
}

/* For estimates, which are never negative and must leave room for sums. */
static __inline__ __attribute__((__always_inline__, __nodebug__)) __pcc_i64
__pcc_times(__pcc_i64 __a, __pcc_i64 __b) {
  __pcc_i128 __product = (__pcc_i128)__a * __pcc_greater(__b, 0);
  return __product >> 56 ? (__pcc_i64)1 << 56 : (__pcc_i64)__product;
}

#ifdef __cplusplus
}
#endif

#endif
