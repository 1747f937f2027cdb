/* The start of each file of kernels. Such a file holds none of the user's text, and is C with
   OpenMP. The types and names match those of pcc_region.h, pcc_nest.h and pcc_offload.h. */
#include <omp.h>

typedef signed char __pcc_i8, __attribute__((may_alias)) __pcc_i8_anywhere;
typedef short __pcc_i16, __attribute__((may_alias)) __pcc_i16_anywhere;
typedef int __pcc_i32, __attribute__((may_alias)) __pcc_i32_anywhere;
typedef long __pcc_i64, __attribute__((may_alias)) __pcc_i64_anywhere;
typedef unsigned char __pcc_u8, __attribute__((may_alias)) __pcc_u8_anywhere;
typedef unsigned short __pcc_u16, __attribute__((may_alias)) __pcc_u16_anywhere;
typedef unsigned __pcc_u32, __attribute__((may_alias)) __pcc_u32_anywhere;
typedef unsigned long __pcc_u64, __attribute__((may_alias)) __pcc_u64_anywhere;
typedef float __pcc_f32, __attribute__((may_alias)) __pcc_f32_anywhere;
typedef double __pcc_f64, __attribute__((may_alias)) __pcc_f64_anywhere;
typedef char *__pcc_pointer;

typedef struct {
  __pcc_pointer __start;
  __pcc_i64 __size;
} __pcc_bytes;

typedef struct {
  __pcc_bytes *__items;
  __pcc_i64 __count, __room;
} __pcc_pieces;

/* A kernel is `target teams __PCC_SHARING(count)` on `__PCC_EACH(at, count)`. On a GPU it shares
   out the iterations by itself, and so needs no OpenMP library there: Debian's clang has none. */
#ifdef __PCC_GPU
enum { __pcc_team_size = 256, __pcc_most_teams = 1 << 16 };
#define __PCC_SHARING(count)                                                                       \
  ompx_bare thread_limit(__pcc_team_size)                                                          \
      num_teams((int)__pcc_lesser(((count) - 1) / __pcc_team_size + 1, __pcc_most_teams))
#define __PCC_EACH(at, count) for (__pcc_i64 at = __pcc_thread(); at < count; at += __pcc_threads())
#else
#define __PCC_SHARING(count) distribute parallel for
#define __PCC_EACH(at, count) for (__pcc_i64 at = 0; at < count; ++at)
#endif

#pragma omp declare target

#if defined __NVPTX__ || defined __AMDGPU__
#include <gpuintrin.h>

static inline __pcc_i64 __pcc_thread(void) {
  return (__pcc_i64)__gpu_block_id_x() * __gpu_num_threads_x() + __gpu_thread_id_x();
}
static inline __pcc_i64 __pcc_threads(void) {
  return (__pcc_i64)__gpu_num_blocks_x() * __gpu_num_threads_x();
}
#else
static inline __pcc_i64 __pcc_thread(void) { return omp_get_team_num(); }
static inline __pcc_i64 __pcc_threads(void) { return omp_get_num_teams(); }
#endif

static inline __pcc_i64 __pcc_lesser(__pcc_i64 a, __pcc_i64 b) { return a < b ? a : b; }
static inline __pcc_i64 __pcc_greater(__pcc_i64 a, __pcc_i64 b) { return a > b ? a : b; }
static inline __pcc_i64 __pcc_floor(__pcc_i64 a, __pcc_i64 b) { return a / b - (a % b < 0); }
static inline __pcc_i64 __pcc_opaque_integer(__pcc_i64 a) { return a; }
static inline float __pcc_opaque_f32(float a) { return a; }
static inline double __pcc_opaque_f64(double a) { return a; }

/* The device may be the host, where `a < 0` can raise FE_INVALID for a quiet NaN. The bits of the
   negative numbers lie above those of -0, up to those of minus infinity. */
static inline float __pcc_root_f32(float a, int *negative) {
  *negative |= *(__pcc_u32_anywhere *)&a - 0x80000001 < 0x7F800000;
  return __builtin_sqrtf(a);
}

static inline double __pcc_root_f64(double a, int *negative) {
  *negative |= *(__pcc_u64_anywhere *)&a - 0x8000000000000001 < 0x7FF0000000000000;
  return __builtin_sqrt(a);
}

#pragma omp end declare target

/* Of a loop that runs from `first` to `last`. */
static inline __pcc_i64 __pcc_trips(__pcc_i64 first, __pcc_i64 last, __pcc_i64 step) {
  return (step > 0 ? last < first : last > first) ? 0 : (last - first) / step + 1;
}

/* A `map` that fails ends the program, so this finds out first whether one would. */
static int __pcc_can_map(const __pcc_bytes *spans, int count) {
  int device = omp_get_default_device();
  if (device < 0 || device >= omp_get_num_devices())
    return 0;
  __pcc_i64 total = 0;
  for (const __pcc_bytes *each = spans; each < spans + count; ++each) {
    if (omp_target_is_present(each->__start, device) ||
        omp_target_is_present(each->__start + each->__size - 1, device))
      return 0;
    total += each->__size;
  }
  /* Each allocation is padded, and a launch takes memory too. */
  void *trial = omp_target_alloc(total + total / 16, device);
  omp_target_free(trial, device);
  return trial != 0;
}

static inline void __pcc_send(const __pcc_pieces *pieces) {
  for (__pcc_i64 at = 0; at < pieces->__count; ++at) {
    __pcc_pointer piece = pieces->__items[at].__start;
#pragma omp target update to(piece[0 : pieces->__items[at].__size])
  }
}

static inline void __pcc_fetch(const __pcc_pieces *pieces) {
  for (__pcc_i64 at = 0; at < pieces->__count; ++at) {
    __pcc_pointer piece = pieces->__items[at].__start;
#pragma omp target update from(piece[0 : pieces->__items[at].__size])
  }
}
