// The least and greatest entry of an index array or a table of rows. It reads as many entries as a
// sparse loop does, so it needs vectors and threads not to take as long.
#include "runtime.h"

enum { ENTRIES_PER_THREAD = 1 << 16 };

typedef void Scanner(const char *cells, int64_t count, int64_t *low, int64_t *high);

#define DEFINE_SCANNER(name, Cell, instructions)                                                   \
  __attribute__((target(instructions))) static void name(const char *cells, int64_t count,         \
                                                         int64_t *low, int64_t *high) {            \
    const Cell##_anywhere *entries = (const Cell##_anywhere *)cells;                               \
    Cell lowest = entries[0], highest = entries[0];                                                \
    for (int64_t i = 0; i < count; ++i) {                                                          \
      lowest = entries[i] < lowest ? entries[i] : lowest;                                          \
      highest = entries[i] > highest ? entries[i] : highest;                                       \
    }                                                                                              \
    *low = least(lowest, *low);                                                                    \
    *high = greatest(highest, *high);                                                              \
  }

DEFINE_SCANNER(scan_i32, __pcc_i32, "sse2")
DEFINE_SCANNER(scan_u32, __pcc_u32, "sse2")
DEFINE_SCANNER(scan_i64, __pcc_i64, "sse2")
DEFINE_SCANNER(scan_i32_avx2, __pcc_i32, "avx2")
DEFINE_SCANNER(scan_u32_avx2, __pcc_u32, "avx2")
DEFINE_SCANNER(scan_i64_avx2, __pcc_i64, "avx2")

static Scanner *scanner_for(int cell_size, bool is_signed) {
  if (__pcc_has_avx2())
    return cell_size == 8 ? scan_i64_avx2 : is_signed ? scan_i32_avx2 : scan_u32_avx2;
  return cell_size == 8 ? scan_i64 : is_signed ? scan_i32 : scan_u32;
}

__pcc_gap __pcc_hull(const char *cells, int64_t count, int64_t stride, int64_t low, int64_t high) {
  int64_t lowest = INT64_MAX, highest = INT64_MIN;
  if (stride == sizeof(char *))
    scanner_for(sizeof(char *), true)(cells, count, &lowest, &highest);
  else
    for (int64_t i = 0; i < count; ++i)
      scan_i64(cells + i * stride, 1, &lowest, &highest);
  // An address that wraps could be anywhere.
  if (__builtin_add_overflow(lowest, low, &low) || __builtin_add_overflow(highest, high, &high))
    return (__pcc_gap){0, INT64_MAX};
  return (__pcc_gap){low, high};
}

typedef struct {
  Scanner *scan;
  const char *cells;
  int64_t count, cell_size, parts, *low, *high;
} SharedScan;

static void scan_part(void *context, int part) {
  const SharedScan *all = context;
  int64_t first = __pcc_part_start(all->count, all->parts, part), low = INT64_MAX, high = INT64_MIN;
  int64_t count = __pcc_part_start(all->count, all->parts, part + 1) - first;
  all->scan(all->cells + first * all->cell_size, count, &low, &high);
  __atomic_fetch_min(all->low, low, __ATOMIC_RELAXED);
  __atomic_fetch_max(all->high, high, __ATOMIC_RELAXED);
}

void __pcc_scan(__pcc_region *region, const char *cells, int64_t count, int cell_size,
                int is_signed, int64_t *low, int64_t *high) {
  Scanner *scan = scanner_for(cell_size, is_signed);
  if (region && count / ENTRIES_PER_THREAD >= 2)
    __pcc_staff(region, 0);
  int parts = region ? (int)least(region->threads, count / ENTRIES_PER_THREAD) : 1;
  if (parts < 2) {
    scan(cells, count, low, high);
    return;
  }
  SharedScan all = {scan, cells, count, cell_size, parts, low, high};
  __pcc_run_job(&(Job){.run = scan_part, .context = &all, .parts = parts});
}
