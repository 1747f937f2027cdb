/* What threaded loops call. It is read before the user's source, in any dialect from C89 to C++26,
   so it includes nothing and declares only reserved names. It uses no macros either, since clang
   expands none in preprocessed input. */
#ifndef __PCC_REGION_H
#define __PCC_REGION_H

#ifdef __cplusplus
extern "C" {
#endif

/* Generated code uses these and no type keyword, since programs redefine even `int`. */
typedef signed char __pcc_i8;
typedef short __pcc_i16;
typedef int __pcc_i32;
typedef long __pcc_i64;
typedef __int128_t __pcc_i128;
typedef unsigned char __pcc_u8;
typedef unsigned short __pcc_u16;
typedef unsigned __pcc_u32;
typedef unsigned long __pcc_u64;
typedef __uint128_t __pcc_u128;
typedef float __pcc_f32;
typedef double __pcc_f64;
typedef char __pcc_byte;
typedef char *__pcc_pointer;

/* For memory of any type and alignment. */
typedef __pcc_i8 __pcc_i8_anywhere __attribute__((__may_alias__, __aligned__(1)));
typedef __pcc_i16 __pcc_i16_anywhere __attribute__((__may_alias__, __aligned__(1)));
typedef __pcc_i32 __pcc_i32_anywhere __attribute__((__may_alias__, __aligned__(1)));
typedef __pcc_i64 __pcc_i64_anywhere __attribute__((__may_alias__, __aligned__(1)));
typedef __pcc_i128 __pcc_i128_anywhere __attribute__((__may_alias__, __aligned__(1)));
typedef __pcc_u8 __pcc_u8_anywhere __attribute__((__may_alias__, __aligned__(1)));
typedef __pcc_u16 __pcc_u16_anywhere __attribute__((__may_alias__, __aligned__(1)));
typedef __pcc_u32 __pcc_u32_anywhere __attribute__((__may_alias__, __aligned__(1)));
typedef __pcc_u64 __pcc_u64_anywhere __attribute__((__may_alias__, __aligned__(1)));
typedef __pcc_u128 __pcc_u128_anywhere __attribute__((__may_alias__, __aligned__(1)));
typedef __pcc_f32 __pcc_f32_anywhere __attribute__((__may_alias__, __aligned__(1)));
typedef __pcc_f64 __pcc_f64_anywhere __attribute__((__may_alias__, __aligned__(1)));
typedef __pcc_pointer __pcc_pointer_anywhere __attribute__((__may_alias__, __aligned__(1)));

/* Whether threads have paid lately. Times are in nanoseconds. */
typedef struct {
  __pcc_i64 __credit, __resume_at, __setbacks;
} __pcc_ledger;

/* Which of two ways to run a loop is faster for the program as a whole. */
typedef struct {
  __pcc_i64 __rival_holds, __doublings, __delay, __rested;              /* since the last trial */
  __pcc_i64 __spell, __steps, __lead, __entered_at, __work, __paces[2]; /* of the one under way */
} __pcc_trial;

/* One for each threaded loop, in the section `__pcc_sites`. Its numbers are zero at first. */
typedef struct __attribute__((__aligned__(16))) {
  __pcc_ledger __ledger;
  __pcc_i64 __forced_entries;
  const __pcc_byte *__file;
  __pcc_i64 __line;
  /* The least estimate that means enough time, and the one thread that counts down to the next
     sample, or 0 for any. Every thread reads these, so the count is in another cache line. */
  __pcc_i64 __enough_work, __sampler;
  __pcc_i64 __nanoseconds, __entries[21]; /* for PCC_STATS */
  __pcc_i64 __until_sample, __rest, __grace, __unmeasured_work, __finer_entries, __lead;
  __pcc_i64 __is_sampled, __inward_tries;
  __pcc_i64 __least_work;     /* what repays this entry's inspectors, if its estimate is a guess */
  __pcc_i64 __sampled_share;  /* 1 more than the sixteenths that callees ran on threads */
  __pcc_i64 __leaves_threads; /* its last refusal need not hold for the loops inside */
  __pcc_trial __trial, __level_trial;
  __pcc_i64 __staged_nanoseconds, __ordered_nanoseconds; /* of an ordered loop, for PCC_STATS */
} __pcc_site;

/* A block of iterations, and the record for its results. */
typedef struct {
  __pcc_i64 __number, __first, __trips;
  __pcc_byte *__results;
} __pcc_share;

/* It fills a cache line, so that taking it disturbs nothing else. */
typedef struct __attribute__((__aligned__(64))) {
  int __held;
} __pcc_lock;

/* One run of a loop. */
typedef struct __pcc_region __pcc_region;
/* One thread's part in a region. A thread that is done may take over a part that has not begun. */
typedef struct __pcc_member __pcc_member;
typedef void __pcc_body(__pcc_member *, void *__captures);

enum {
  __pcc_dynamic = 1,   /* cut into as many blocks as the work allows */
  __pcc_forced = 2,    /* use threads even where they do not pay, for the first entries */
  __pcc_fixed = 4,     /* cut the same way on any number of threads, one included */
  __pcc_cyclic = 8,    /* like guided, but dealt out in turn */
  __pcc_guided = 16,   /* cut into fewer blocks than dynamic, but more than with no flag */
  __pcc_doubtful = 32, /* too little work by the estimate, so use threads only if it proves slow */
  __pcc_guessed = 64,  /* the estimate guesses at a call's cost or an inner loop's trips */
  __pcc_calls_loops = 128, /* a callee may have a threaded loop */
  __pcc_inner_share = 256, /* times the sixteenths of the work that spare loops hold */
  __pcc_chunk = 8192       /* times the least number of iterations in a block, if that is chosen */
};
static const __pcc_i64 __pcc_largest = 0x7FFFFFFFFFFFFFFFL;
/* Set in the flags of a loop whose threads may fail an assertion. */
static const __pcc_i64 __pcc_asserts = 0x4000000000000000L;
enum { __pcc_forced_limit = 1000 };
/* Set in a use of the stack if recursion, sizes from data or unseen callees add to its bytes. */
static const __pcc_i64 __pcc_unbounded_stack = 0x4000000000000000L;
enum { __pcc_signed, __pcc_unsigned, __pcc_float };
enum { __pcc_add, __pcc_mul, __pcc_and, __pcc_or, __pcc_xor, __pcc_min, __pcc_max };

#pragma GCC visibility push(hidden)

/* The thread that has taken the workers, or 0. */
extern __pcc_u64 __pcc_holder;

/* Returns null if the loop should stay serial. `__work` is in cycles. In the upper half of
   `__flags`, pcc's pass plugin says how many times slower than the original loop the copy is,
   and sets `__pcc_asserts`. */
__attribute__((__nothrow__)) __pcc_region *__pcc_open(__pcc_site *, __pcc_i64 __trips,
                                                      __pcc_i64 __work, __pcc_i64 __flags);

/* Whether `__a - __b + __ahead` or `__b - __a + __behind` is not negative, or the two addresses are
   equal and may be. A margin of `-__pcc_largest` may have been clamped, so it proves nothing. */
__attribute__((__nothrow__, __const__)) int __pcc_apart(__pcc_i64 __a, __pcc_i64 __b,
                                                        __pcc_i64 __ahead, __pcc_i64 __behind,
                                                        int __may_coincide);

/* For PCC_STATS. It also counts the entry if asked to, as no region has been opened for it. */
__attribute__((__nothrow__, __cold__)) void
__pcc_check_failed(__pcc_site *, const __pcc_byte *__failure, int __counts_entry);

/* Widens `*__low` and `*__high` to hold one or more integers of 4 or 8 bytes that lie in a row. */
__attribute__((__nothrow__)) void __pcc_scan(__pcc_region *, const __pcc_byte *__cells,
                                             __pcc_i64 __count, int __cell_size, int __signed_cells,
                                             __pcc_i64 *__low, __pcc_i64 *__high);

/* Records a range of addresses and the iteration that owns it, or -1 if any may touch it. */
__attribute__((__nothrow__)) void __pcc_claim(__pcc_region *, __pcc_i64 __low, __pcc_i64 __high,
                                              __pcc_i64 __owner, int __writes);
/* Claims a read. Returns a range that nobody writes, in which further reads need no claim. No
   `__pcc_claim` may follow. */
typedef struct {
  __pcc_i64 __low, __high;
} __pcc_gap;
__attribute__((__nothrow__)) __pcc_gap __pcc_claim_read(__pcc_region *, __pcc_i64 __low,
                                                        __pcc_i64 __high, __pcc_i64 __owner);
/* A range around `__low` to `__high` bytes past each of one or more evenly spaced pointers. */
__attribute__((__nothrow__, __pure__)) __pcc_gap __pcc_hull(const __pcc_byte *__cells,
                                                            __pcc_i64 __count, __pcc_i64 __stride,
                                                            __pcc_i64 __low, __pcc_i64 __high);
/* Whether written ranges overlap only those of the same owner. Forgets the claims. */
__attribute__((__nothrow__)) int __pcc_disjoint(__pcc_region *);

/* Each asks for copies of the bytes `__low` to `__high` from `__base`, and returns 0 if it fails.
 */
__attribute__((__nothrow__)) int __pcc_scratch(__pcc_region *, __pcc_u64 __base, __pcc_i64 __low,
                                               __pcc_i64 __high, int __copy_in);
__attribute__((__nothrow__)) int __pcc_reduced(__pcc_region *, __pcc_u64 __base, __pcc_i64 __low,
                                               __pcc_i64 __high, int __cell_size, int __kind,
                                               int __combiner);

/* Splits each iteration into the returned number of parts, which then count as the iterations. */
__attribute__((__nothrow__)) __pcc_i64 __pcc_collapse(__pcc_region *);
/* Where a part starts, if `__total` things are cut evenly. */
__attribute__((__nothrow__, __const__)) __pcc_i64 __pcc_part_start(__pcc_i64 __total,
                                                                   __pcc_i64 __parts,
                                                                   __pcc_i64 __part);

/* Makes each iteration a *row*, which stays `__lag` columns behind the one before. Returns 0 if it
   cannot. A row asks for its columns, and gets the number that it may run before it asks again. */
__attribute__((__nothrow__)) int __pcc_set_lag(__pcc_region *, __pcc_i64 __lag);
__attribute__((__nothrow__)) __pcc_i64 __pcc_grant_columns(__pcc_member *);
/* The same with no lag, and each block is a *tile*. It asks once, and each of its rows skips some
   columns and runs those granted. There are at least `__columns`, unless that is 1. With
   `__by_row`, each row of a tile is a block, so that records come in the serial order. */
__attribute__((__nothrow__)) int __pcc_set_tiles(__pcc_region *, __pcc_i64 __columns,
                                                 int __rows_descend, int __by_row);
__attribute__((__nothrow__, __pure__)) __pcc_i64 __pcc_skipped_columns(const __pcc_member *);

/* Cuts the iterations into blocks, each with a record for its results. Returns 0
   if the loop should stay serial after all. Otherwise a parallel directive must follow at once.
   pcc's pass plugin fills in `__stack_use`, the bytes of stack that the directive's code needs. */
__attribute__((__nothrow__)) int __pcc_launch(__pcc_region *, __pcc_i64 __record_size,
                                              __pcc_i64 __stack_use);

/* Runs the body once for each member. The plugin turns the directive into this call. */
__attribute__((__nothrow__)) void __pcc_fork(__pcc_region *, __pcc_body *, void *__captures);
/* In the directive's code, the plugin puts the member in place of this call. */
__attribute__((__nothrow__, __error__("pcc's pass plugin has not run"))) __pcc_member *
__pcc_enter(void);
/* Ends the member's block and begins its next one by the schedule. Null if there is none. */
__attribute__((__nothrow__)) const __pcc_share *__pcc_next_block(__pcc_member *);

__attribute__((__nothrow__)) __pcc_i64 __pcc_first_trip(const __pcc_region *,
                                                        __pcc_i64 __block_number);
/* Null past the last block. A sample adds blocks while it runs. */
__attribute__((__nothrow__)) __pcc_byte *__pcc_record(__pcc_region *, __pcc_i64 __block_number);
/* What stands for the base of buffer number `__index` in this block. */
__attribute__((__nothrow__, __malloc__)) __pcc_byte *__pcc_buffer(const __pcc_member *, int __index,
                                                                  __pcc_i64 __block_number);

/* The quotient, without the compiler's support library, which a link may leave out. */
__attribute__((__nothrow__, __const__)) __pcc_i128 __pcc_divide(__pcc_i128, __pcc_i128);

/* Returns once all blocks before the calling thread's are done, or at once outside a region. pcc's
   pass plugin calls it in front of a failed assertion. */
__attribute__((__nothrow__)) void __pcc_await_turn(void);

/* Returns once the lock has been seen free. */
__attribute__((__nothrow__)) void __pcc_await_lock(const __pcc_lock *);

/* pcc's pass plugin removes these: see passes/Lowering. */
__attribute__((__nothrow__)) __pcc_byte *__pcc_address_of(const __pcc_byte *__symbol);
/* Names an object that no other overlaps where either is written. Further arguments lead from the
   pointer to the object: each is the offset of the next pointer to follow. */
__attribute__((__nothrow__)) void __pcc_object(const __pcc_byte *__pointer, ...);
__attribute__((__nothrow__)) void __pcc_redirect(const __pcc_byte *__symbol, __pcc_i64 __size,
                                                 __pcc_byte *__copy);

/* Ends a region, launched or not: combines buffers, and sets errno and the floating-point flags. */
__attribute__((__nothrow__)) void __pcc_close(__pcc_region *);

#pragma GCC visibility pop

__attribute__((__nothrow__)) __pcc_i32 *__pcc_errno(void) __asm__("__errno_location");

/* Tells pcc's plugin that the iterations of the loop around the call are independent. */
static __inline__ __attribute__((__always_inline__, __nodebug__, __nothrow__)) void
__pcc_independent(void) __asm__("__pcc_independent");
static __inline__ __attribute__((__always_inline__, __nodebug__, __nothrow__)) void
__pcc_independent(void) {}

static __inline__ __attribute__((__always_inline__, __nodebug__)) int
__pcc_still_forced(__pcc_site *__site) {
  return __atomic_load_n(&__site->__forced_entries, /* relaxed */ 0) < __pcc_forced_limit;
}

/* Whether entries of this size have been timed, and were too short for threads. */
static __inline__ __attribute__((__always_inline__, __nodebug__)) int
__pcc_proved_quick(__pcc_site *__site, __pcc_i64 __work) {
  __pcc_i64 __enough = __atomic_load_n(&__site->__enough_work, /* relaxed */ 0);
  return __work < __enough && __enough != __pcc_largest;
}

/* Whether an entry with a low estimate is likely to repay threads, or is due to be timed. */
static __inline__ __attribute__((__always_inline__, __nodebug__)) int
__pcc_may_be_slow(__pcc_site *__site, __pcc_i64 __work) {
  __pcc_i64 __left, __sampler;
  if (__atomic_load_n(&__pcc_holder, /* relaxed */ 0))
    return 0;
  if (__work >= __atomic_load_n(&__site->__enough_work, 0))
    return 1;
  __sampler = __atomic_load_n(&__site->__sampler, 0);
  if (__sampler != (__pcc_i64)__builtin_thread_pointer() && __sampler)
    return 0;
  __left = __atomic_load_n(&__site->__until_sample, 0);
  __atomic_store_n(&__site->__until_sample, __left - 1, 0);
  return __left <= 0;
}

/* Tells pcc's plugin that a pointer was `restrict` before it was passed into the region. */
static __inline__ __attribute__((__always_inline__, __nodebug__)) void
__pcc_unaliased(const volatile void *__pointer) __asm__("__pcc_unaliased");
static __inline__ __attribute__((__always_inline__, __nodebug__)) void
__pcc_unaliased(const volatile void *__pointer) {
  (void)__pointer;
}

/* These are inline so that ThreadSanitizer sees them. */
static __inline__ __attribute__((__always_inline__, __nodebug__)) void
__pcc_acquire(__pcc_lock *__lock) {
  while (__atomic_exchange_n(&__lock->__held, 1, /* acquire */ 2))
    __pcc_await_lock(__lock);
}

static __inline__ __attribute__((__always_inline__, __nodebug__)) void
__pcc_release(__pcc_lock *__lock) {
  __atomic_store_n(&__lock->__held, 0, /* release */ 3);
}

static __inline__ __attribute__((__always_inline__, __nodebug__)) __pcc_i64
__pcc_clamp(__pcc_i128 __a) {
  return __a == (__pcc_i64)__a ? (__pcc_i64)__a : __a < 0 ? -__pcc_largest : __pcc_largest;
}

/* Dividing 128 bits is slow, and almost never needed. */
static __inline__ __attribute__((__always_inline__, __nodebug__)) __pcc_i128
__pcc_div(__pcc_i128 __a, __pcc_i128 __b) {
  if (__b > 0 && __a == (__pcc_i64)__a && __b == (__pcc_i64)__b)
    return (__pcc_i64)__a / (__pcc_i64)__b;
  return __b ? __pcc_divide(__a, __b) : 0;
}

static __inline__ __attribute__((__always_inline__, __nodebug__)) __pcc_i128
__pcc_rem(__pcc_i128 __a, __pcc_i128 __b) {
  return __b ? __a - __pcc_div(__a, __b) * __b : 0;
}

static __inline__ __attribute__((__always_inline__, __nodebug__)) __pcc_i128
__pcc_floordiv(__pcc_i128 __a, __pcc_i128 __b) {
  __pcc_i128 __rest = __pcc_rem(__a, __b);
  return __pcc_div(__a, __b) - (__rest != 0 && (__rest < 0) != (__b < 0));
}

#ifdef __cplusplus
}
#endif

#endif
