// Reads the ELF tables of the executable, and of the module that this library is linked into.
#include "elf_tables.h"

#include <link.h>

extern ElfW(Dyn) _DYNAMIC[] IF_IN_THIS_LINK;
extern const char __ehdr_start[] IF_IN_THIS_LINK;

typedef ElfW(Phdr) Segment;

static const Segment *executable_segment(uint32_t type, const Segment *after) {
  const Segment *first = (const Segment *)__getauxval(AT_PHDR);
  const Segment *end = first + __getauxval(AT_PHNUM);
  for (const Segment *each = after ? after + 1 : first; each != end; ++each)
    if (each->p_type == type)
      return each;
  return NULL;
}

bool __pcc_is_static(void) { return !executable_segment(PT_INTERP, NULL); }

static uintptr_t executable_base(void) {
  const Segment *table = executable_segment(PT_PHDR, NULL);
  return table ? __getauxval(AT_PHDR) - table->p_vaddr : 0;
}

bool __pcc_is_in_executable(const void *address) {
  uintptr_t place = (uintptr_t)address - executable_base();
  for (const Segment *each = NULL; (each = executable_segment(PT_LOAD, each));)
    if (place - each->p_vaddr < each->p_memsz)
      return true;
  return false;
}

Module __pcc_executable(void) {
  const Segment *entries = executable_segment(PT_DYNAMIC, NULL);
  uintptr_t base = executable_base();
  return (Module){entries ? (const void *)(base + entries->p_vaddr) : NULL, base};
}

Module __pcc_own_library(void) { return (Module){_DYNAMIC, (uintptr_t)__ehdr_start}; }

// The loader has made the addresses absolute, unless the entries are read-only.
static const void *table(Module module, int64_t tag) {
  for (const ElfW(Dyn) *entry = module.entries; entry && entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == tag)
      return (void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < module.base ? module.base : 0));
  return NULL;
}

// Only the hash tables tell. In GNU's, the last chain ends at the last symbol, and is marked there.
static uint32_t symbol_count(Module module) {
  const uint32_t *old = table(module, DT_HASH), *gnu = table(module, DT_GNU_HASH);
  if (old || !gnu)
    return old ? old[1] : 0;
  uint32_t bucket_count = gnu[0], first_hashed = gnu[1], filter_words = gnu[2], last = 0;
  const uint32_t *buckets = gnu + 4 + 2 * (size_t)filter_words, *chains = buckets + bucket_count;
  for (uint32_t bucket = 0; bucket < bucket_count; ++bucket)
    last = (uint32_t)greatest(last, buckets[bucket]);
  if (last < first_hashed)
    return first_hashed;
  while (!(chains[last - first_hashed] & 1))
    ++last;
  return last + 1;
}

// It calls nothing, since the first use of a page of libc would take longer than all of this.
static bool is_listed(const char *name, char end, const char *list) {
  while (*list) {
    const char *rest = name;
    for (; *rest == *list && *rest != end && *list; ++list)
      ++rest;
    if (*rest == end && (*list == ' ' || !*list))
      return true;
    while (*list && *list++ != ' ') {
    }
  }
  return false;
}

// Of the word at `*text`, which moves to the word's end.
static uint8_t hash_word(const char **text) {
  unsigned hash = 0;
  for (; **text && **text != ' '; ++*text)
    hash = 31 * hash + (uint8_t)**text;
  return (uint8_t)hash;
}

// A program's first loop waits for this, so a name is sought only in the lists that have its hash.
unsigned __pcc_imports(Module module, const char *const *lists, int list_count) {
  uint16_t lists_with[UINT8_MAX + 1] = {0};
  for (int list = 0; list < list_count; ++list)
    for (const char *rest = lists[list]; *rest; rest += *rest == ' ')
      lists_with[hash_word(&rest)] |= 1 << list;
  const ElfW(Sym) *symbols = table(module, DT_SYMTAB);
  const char *names = table(module, DT_STRTAB);
  unsigned found = 0;
  for (uint32_t i = 0, count = symbol_count(module); i < count; ++i) {
    if (symbols[i].st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbols[i].st_info) != STB_GLOBAL)
      continue;
    const char *name = names + symbols[i].st_name, *end = name;
    for (unsigned likely = lists_with[hash_word(&end)]; likely; likely &= likely - 1) {
      int list = __builtin_ctz(likely);
      found |= (unsigned)is_listed(name, '\0', lists[list]) << list;
    }
  }
  return found;
}

bool __pcc_needs_only(Module module, const char *libraries) {
  const char *names = table(module, DT_STRTAB);
  for (const ElfW(Dyn) *entry = module.entries; entry && entry->d_tag != DT_NULL; ++entry) {
    const char *name = entry->d_tag == DT_NEEDED ? names + entry->d_un.d_val : NULL;
    if (name && !is_listed(name, '.', libraries))
      return false;
  }
  return true;
}
