// The least and greatest entry of an index array or a table of rows. It reads as many entries as a
// sparse loop does, so it needs vectors and threads not to take as long.
#include "runtime.h"

enum { ENTRIES_PER_THREAD = 1 << 16 };

typedef void Scanner(const char *cells, int64_t count, int64_t *low, int64_t *high);

#define DEFINE_SCANNER(name, Cell, instructions)                                                   \
  __attribute__((target(instructions))) static void name(const char *cells, int64_t count,         \
                                                         int64_t *low, int64_t *high) {            \
    const Cell##_anywhere *entries = (const Cell##_anywhere *)cells;                               \
    Cell least = entries[0], greatest = entries[0];                                                \
    for (int64_t i = 0; i < count; ++i) {                                                          \
      least = entries[i] < least ? entries[i] : least;                                             \
      greatest = entries[i] > greatest ? entries[i] : greatest;                                    \
    }                                                                                              \
    *low = least < *low ? least : *low;                                                            \
    *high = greatest > *high ? greatest : *high;                                                   \
  }

DEFINE_SCANNER(scan_i32, __pcc_i32, "sse2")
DEFINE_SCANNER(scan_u32, __pcc_u32, "sse2")
DEFINE_SCANNER(scan_i64, __pcc_i64, "sse2")
DEFINE_SCANNER(scan_i32_avx2, __pcc_i32, "avx2")
DEFINE_SCANNER(scan_u32_avx2, __pcc_u32, "avx2")
DEFINE_SCANNER(scan_i64_avx2, __pcc_i64, "avx2")

static Scanner *scanner_for(int cell_size, bool is_signed) {
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2"))
    return cell_size == 8 ? scan_i64_avx2 : is_signed ? scan_i32_avx2 : scan_u32_avx2;
  return cell_size == 8 ? scan_i64 : is_signed ? scan_i32 : scan_u32;
}

__pcc_gap __pcc_hull(const char *cells, int64_t count, int64_t stride, int64_t low, int64_t high) {
  int64_t least = INT64_MAX, greatest = INT64_MIN;
  if (stride == sizeof(char *))
    scanner_for(sizeof(char *), true)(cells, count, &least, &greatest);
  else
    for (int64_t i = 0; i < count; ++i)
      scan_i64(cells + i * stride, 1, &least, &greatest);
  // An address that wraps could be anywhere.
  if (__builtin_add_overflow(least, low, &low) || __builtin_add_overflow(greatest, high, &high))
    return (__pcc_gap){0, INT64_MAX};
  return (__pcc_gap){low, high};
}

void __pcc_scan(__pcc_region *region, const char *cells, int64_t count, int cell_size,
                int is_signed, int64_t *low, int64_t *high) {
  Scanner *scan = scanner_for(cell_size, is_signed);
  int threads = region ? region->threads : 1;
  if (count / ENTRIES_PER_THREAD < threads)
    threads = (int)(count / ENTRIES_PER_THREAD);
  if (threads < 2) {
    scan(cells, count, low, high);
    return;
  }

  int64_t lows[threads], highs[threads];
  __kmpc_push_num_threads(NULL, __kmpc_global_thread_num(NULL), threads);
#pragma omp parallel
  {
    if (__kmpc_bound_thread_num(NULL))
      __pcc_refuse_signals();
#pragma omp for schedule(static) nowait
    for (int64_t part = 0; part < threads; ++part) {
      int64_t first = count / threads * part;
      int64_t length = part == threads - 1 ? count - first : count / threads;
      lows[part] = *low;
      highs[part] = *high;
      scan(cells + first * cell_size, length, &lows[part], &highs[part]);
    }
  }
  for (int part = 0; part < threads; ++part) {
    *low = lows[part] < *low ? lows[part] : *low;
    *high = highs[part] > *high ? highs[part] : *high;
  }
}
