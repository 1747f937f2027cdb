// A cell of shadow for each granule of memory. A page's granules are as wide as its narrowest
// access so far, up to 8 bytes, so no two bytes with different histories share a cell.
#include "runtime.h"

enum { ADDRESS_BITS = 47, REGION_BITS = 30, PAGE_BITS = 10, WIDEST = 3, TAG_BITS = 3 };
enum { PAGE = 1 << PAGE_BITS, PAGES = 1 << (REGION_BITS - PAGE_BITS), TAGS = 1 << TAG_BITS };
enum { REGIONS = 1 << (ADDRESS_BITS - REGION_BITS) };

// The address of the cells plus one more than the granule's logarithm. A page that has not been
// accessed since it was renewed has no cells, and holds its state above a tag of zero.
typedef uintptr_t Page;

static Page *regions[REGIONS];
static void *spare_cells[WIDEST + 1];

static bool has_cells(Page page) { return page % TAGS; }
static unsigned granule_of(Page page) { return page % TAGS - 1; }
static Cell *cells_of(Page page) { return (Cell *)(page - page % TAGS); }

static Page *page_at(uintptr_t address) {
  Page **region = &regions[(address >> REGION_BITS) % REGIONS];
  if (!*region)
    *region = pccprof_reserve(PAGES * sizeof(Page));
  return &(*region)[address / PAGE % PAGES];
}

static void replace(Page *page, Page with) {
  if (has_cells(*page)) {
    *(void **)cells_of(*page) = spare_cells[granule_of(*page)];
    spare_cells[granule_of(*page)] = cells_of(*page);
  }
  *page = with;
}

__attribute__((noinline)) static void refine(Page *page, unsigned granule) {
  size_t count = PAGE >> granule;
  Cell *cells = spare_cells[granule];
  if (cells)
    spare_cells[granule] = *(void **)cells;
  else
    cells = pccprof_allocate(count * sizeof *cells);
  Page old = *page;
  for (size_t i = 0; i < count; ++i)
    cells[i] = has_cells(old) ? cells_of(old)[i >> (granule_of(old) - granule)]
                              : (Cell){0, old >> TAG_BITS};
  replace(page, (Page)cells + granule + 1);
}

typedef struct {
  Cell *first, *end;
} Cells;

// The cells of exactly these bytes, which lie in the page.
static Cells cells_in(Page *page, uintptr_t address, size_t size) {
  unsigned granule = __builtin_ctzl(address | size | 1 << WIDEST);
  if (!has_cells(*page) || granule_of(*page) > granule)
    refine(page, granule);
  Cell *first = cells_of(*page) + (address % PAGE >> granule_of(*page));
  return (Cells){first, first + (size >> granule_of(*page))};
}

static size_t part_in_page(uintptr_t address, size_t size) {
  return size < PAGE - address % PAGE ? size : PAGE - address % PAGE;
}

#define INLINE __attribute__((always_inline)) static inline
#define LIKELY(condition) __builtin_expect(condition, true)

INLINE Shortcut *shortcut_for(SiteWord site, const Cell *cell, bool writes) {
  uint64_t accessed = cell->accessed, written = cell->written;
  uint32_t wanted = writes * STATES + accessed % STATES;
  const uint64_t *bounds = pccprof_bounds;
  Shortcut *shortcut = pccprof_shortcuts[site >> ZONE_BITS];
#pragma unroll
  for (int i = 0; i < SHORTCUTS; ++i, ++shortcut)
    if (LIKELY(shortcut->state_and_writes == wanted) &&
        LIKELY(accessed < bounds[shortcut->accessed_to]) &&
        LIKELY(accessed >= bounds[shortcut->accessed_from]) &&
        LIKELY(written < bounds[shortcut->written_to]) &&
        LIKELY(written >= bounds[shortcut->written_from]))
      return shortcut;
  return NULL;
}

INLINE void visit(SiteWord site, Cell *cell, bool writes) {
  Shortcut *shortcut = shortcut_for(site, cell, writes);
  if (LIKELY(shortcut != NULL))
    take_transition(&shortcut->outcome, cell, writes);
  else
    pccprof_visit(site, cell, writes);
}

// Neighbouring cells with one history count as one access.
INLINE void visit_all(SiteWord site, Cell *cell, const Cell *end, bool writes) {
  while (cell < end) {
    uint64_t written = cell->written, accessed = cell->accessed;
    visit(site, cell, writes);
    // One load of both words would have to wait for the two stores.
    uint64_t now_accessed = *(volatile uint64_t *)&cell->accessed, now_written = cell->written;
    while (++cell < end && cell->written == written && cell->accessed == accessed)
      *cell = (Cell){now_written, now_accessed};
  }
}

void pccprof_touch(SiteWord site, uintptr_t address, size_t size, bool writes) {
  for (size_t part; size; address += part, size -= part) {
    part = part_in_page(address, size);
    Cells cells = cells_in(page_at(address), address, part);
    visit_all(site, cells.first, cells.end, writes);
  }
}

void pccprof_write_used(SiteWord site, uintptr_t address, size_t size) {
  for (size_t part; size; address += part, size -= part) {
    part = part_in_page(address, size);
    if (has_cells(*page_at(address)))
      pccprof_touch(site, address, part, true);
  }
}

void pccprof_renew(uintptr_t address, size_t size, uint32_t state) {
  for (size_t part; size; address += part, size -= part) {
    part = part_in_page(address, size);
    Page *page = page_at(address);
    if (part == PAGE) {
      replace(page, (Page)state << TAG_BITS);
      continue;
    }
    Cells cells = cells_in(page, address, part);
    for (Cell *cell = cells.first; cell < cells.end; ++cell)
      *cell = (Cell){0, state};
  }
}

// A double among ints, as on the stack.
__attribute__((noinline)) static void visit_pair(SiteWord site, Cell *cell, bool writes) {
  visit_all(site, cell, cell + 2, writes);
}

INLINE void access_scalar(SiteWord site, uintptr_t address, unsigned width, bool writes) {
  if (site < 0)
    return;
  const Page *region = regions[(address >> REGION_BITS) % REGIONS];
  if (LIKELY(region && address % (1 << width) == 0)) {
    Page page = region[address / PAGE % PAGES], cells = page - (width + 1);
    if (LIKELY(cells % TAGS == 0))
      return visit(site, (Cell *)cells + (address % PAGE >> width), writes);
    if (width && page % TAGS == width)
      return visit_pair(site, cells_of(page) + (address % PAGE >> (width - 1)), writes);
  }
  pccprof_touch(site, address, 1 << width, writes);
}

#define SCALAR_HOOKS(bytes, width)                                                                 \
  HOOK void __pccprof_read##bytes(SiteWord site, uintptr_t address) {                              \
    access_scalar(site, address, width, false);                                                    \
  }                                                                                                \
  HOOK void __pccprof_write##bytes(SiteWord site, uintptr_t address) {                             \
    access_scalar(site, address, width, true);                                                     \
  }
SCALAR_HOOKS(1, 0)
SCALAR_HOOKS(2, 1)
SCALAR_HOOKS(4, 2)
SCALAR_HOOKS(8, 3)

// Most are a vector or a small structure, in a page whose cells are narrow enough.
INLINE void access_range(SiteWord site, uintptr_t address, size_t size, bool writes) {
  if (site < 0)
    return;
  const Page *region = regions[(address >> REGION_BITS) % REGIONS];
  Page page = region ? region[address / PAGE % PAGES] : 0;
  if (!has_cells(page) || part_in_page(address, size) < size ||
      (address | size) % (1 << granule_of(page)))
    return pccprof_touch(site, address, size, writes);
  Cell *first = cells_of(page) + (address % PAGE >> granule_of(page));
  visit_all(site, first, first + (size >> granule_of(page)), writes);
}

HOOK void __pccprof_read(SiteWord site, uintptr_t address, size_t size) {
  access_range(site, address, size, false);
}

HOOK void __pccprof_write(SiteWord site, uintptr_t address, size_t size) {
  access_range(site, address, size, true);
}
