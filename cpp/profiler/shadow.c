// A cell of shadow for each granule of memory. A page's granules are as wide as its narrowest
// access so far, up to 8 bytes, so no two bytes with different histories share a cell.
#include "runtime.h"

enum { ADDRESS_BITS = 47, REGION_BITS = 30, PAGE_BITS = 10, WIDEST = 3, TAG_BITS = 3 };
enum { PAGE = 1 << PAGE_BITS, PAGES = 1 << (REGION_BITS - PAGE_BITS), TAGS = 1 << TAG_BITS };
enum { REGIONS = 1 << (ADDRESS_BITS - REGION_BITS), STATES = 1 << STATE_BITS };

typedef struct {
  uint64_t written;  // the time of the last write
  uint64_t accessed; // the time of the last access, plus the state
} Cell;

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

static inline void take(Transition *transition, Cell *cell, bool writes) {
  uint64_t outcome = transition->outcome, now = pccprof_clock;
  transition->outcome = outcome + STATES;
  cell->accessed = now | outcome % STATES;
  if (writes)
    cell->written = now;
}

__attribute__((noinline)) static void take_rare(uint64_t key, Cell *cell, bool writes) {
  take(pccprof_transition(key, cell->written), cell, writes);
}

__attribute__((always_inline)) static inline void visit(SiteWord site, Cell *cell, bool writes) {
  uint64_t accessed = cell->accessed, written = cell->written;
  size_t zone = site & ((1 << ZONE_BITS) - 1);
  while (accessed < pccprof_bounds[zone])
    --zone;
  size_t read_zone = zone;
  while (written < pccprof_bounds[zone])
    --zone;
  uint64_t key = transition_key(site >> ZONE_BITS, writes, accessed % STATES, read_zone, zone);
  Transition *transition = &pccprof_transitions[home_of_transition(key)];
  if (__builtin_expect(transition->key == key && transition->outcome < WATCHED, true))
    take(transition, cell, writes);
  else
    take_rare(key, cell, writes);
}

// Neighbouring cells with one history count as one access.
__attribute__((always_inline)) static inline void visit_all(SiteWord site, Cells cells,
                                                            bool writes) {
  for (Cell *cell = cells.first; cell < cells.end;) {
    Cell before = *cell, *visited = cell;
    visit(site, cell, writes);
    while (++cell < cells.end && cell->written == before.written &&
           cell->accessed == before.accessed)
      *cell = *visited;
  }
}

void pccprof_touch(SiteWord site, uintptr_t address, size_t size, bool writes) {
  for (size_t part; size; address += part, size -= part) {
    part = part_in_page(address, size);
    visit_all(site, cells_in(page_at(address), address, part), writes);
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

__attribute__((always_inline)) static inline void access_scalar(SiteWord site, uintptr_t address,
                                                                unsigned width, bool writes) {
  if (site < 0)
    return;
  const Page *region = regions[(address >> REGION_BITS) % REGIONS];
  if (__builtin_expect(region && address % (1 << width) == 0, true)) {
    Page cells = region[address / PAGE % PAGES] - (width + 1);
    if (__builtin_expect(cells % TAGS == 0, true))
      return visit(site, (Cell *)cells + (address % PAGE >> width), writes);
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

HOOK void __pccprof_read(SiteWord site, uintptr_t address, size_t size) {
  if (site >= 0)
    pccprof_touch(site, address, size, false);
}

HOOK void __pccprof_write(SiteWord site, uintptr_t address, size_t size) {
  if (site >= 0)
    pccprof_touch(site, address, size, true);
}
