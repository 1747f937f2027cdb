// Memory and hash tables, straight from the kernel.
#include "runtime.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CHUNK = 4 << 20, ALIGNMENT = 16, FIRST_CAPACITY = 512 };

void *pccprof_reserve(size_t size) {
  void *memory =
      mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) {
    dprintf(STDERR_FILENO, "pcc: error: the profiler is out of memory; try a smaller input, or "
                           "raise `ulimit -v`\n");
    _exit(1);
  }
  return memory;
}

void *pccprof_allocate(size_t size) {
  static char *next;
  static size_t left;
  size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  if (size > left) {
    left = size > CHUNK ? size : CHUNK;
    next = pccprof_reserve(left);
  }
  left -= size;
  next += size;
  return next - size;
}

void pccprof_discard(void *memory, size_t size) { madvise(memory, size, MADV_DONTNEED); }

static Entry *find(const Table *table, uint64_t first, uint64_t second) {
  for (size_t place = add_to_checksum(add_to_checksum(0, first), second);; ++place) {
    Entry *entry = &table->entries[place & (table->capacity - 1)];
    if ((entry->key[0] == first && entry->key[1] == second) || !(entry->key[0] | entry->key[1]))
      return entry;
  }
}

static void grow(Table *table) {
  Table old = *table;
  table->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
  table->entries = pccprof_reserve(table->capacity * sizeof(Entry));
  for (Entry *entry = old.entries; old.count; ++entry)
    if (entry->key[0] | entry->key[1]) {
      *find(table, entry->key[0], entry->key[1]) = *entry;
      --old.count;
    }
  if (old.capacity)
    munmap(old.entries, old.capacity * sizeof(Entry));
}

uint64_t *pccprof_slot(Table *table, uint64_t first, uint64_t second) {
  if (4 * table->count >= 3 * table->capacity)
    grow(table);
  Entry *entry = find(table, first, second);
  if (!(entry->key[0] | entry->key[1])) {
    *entry = (Entry){{first, second}, 0};
    ++table->count;
  }
  return &entry->value;
}
