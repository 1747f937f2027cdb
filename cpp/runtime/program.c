// What the program that this library is linked into defines and imports, by its ELF tables.
#include "process.h"

#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

unsigned long __getauxval(unsigned long kind);
extern ElfW(Dyn) _DYNAMIC[] IF_IN_THIS_LINK;
extern const char __ehdr_start[] IF_IN_THIS_LINK;
// Static glibc's own names for two of its functions, and that of a sanitizer's wrapper.
extern const char __libc_calloc[] IF_LINKED;
extern const char __pthread_create[] IF_IN_THIS_LINK;
extern const char __interceptor_pthread_create[] IF_LINKED;
// These are never called: a static link holds them only if the program wants them.
extern const char linked_usable_size[] __asm__("malloc_usable_size") IF_LINKED;
extern const char linked_unshare[] __asm__("unshare") IF_LINKED;
extern const char linked_setns[] __asm__("setns") IF_LINKED;

int omp_get_thread_num(void) IF_LINKED;
int omp_in_parallel(void) IF_LINKED;
int __kmpc_global_num_threads(void *place) IF_LINKED;

static const ElfW(Phdr) * executable_segment(uint32_t type, const ElfW(Phdr) * after) {
  const ElfW(Phdr) *first = (const ElfW(Phdr) *)__getauxval(AT_PHDR);
  const ElfW(Phdr) *end = first + __getauxval(AT_PHNUM);
  for (const ElfW(Phdr) *each = after ? after + 1 : first; each != end; ++each)
    if (each->p_type == type)
      return each;
  return NULL;
}

static bool is_static(void) { return !executable_segment(PT_INTERP, NULL); }

// For a dynamically linked program.
static bool is_in_executable(const void *address) {
  const ElfW(Phdr) *table = executable_segment(PT_PHDR, NULL);
  uintptr_t place = (uintptr_t)address - (table ? __getauxval(AT_PHDR) - table->p_vaddr : 0);
  for (const ElfW(Phdr) *each = NULL; (each = executable_segment(PT_LOAD, each));)
    if (place - each->p_vaddr < each->p_memsz)
      return true;
  return false;
}

bool __pcc_is_in_library(void) { return !is_static() && !is_in_executable(is_static); }

static int add_thread_local_size(struct dl_phdr_info *module, size_t unused, void *total) {
  for (int i = 0; i < module->dlpi_phnum; ++i)
    if (module->dlpi_phdr[i].p_type == PT_TLS)
      *(size_t *)total += module->dlpi_phdr[i].p_memsz + 2 * module->dlpi_phdr[i].p_align;
  return 0;
}

size_t __pcc_thread_local_size(void) {
  size_t total = 0;
  dl_iterate_phdr(add_thread_local_size, &total);
  return total;
}

// The loader has made the table's addresses absolute, unless it is read-only.
static const void *own_table(int64_t tag) {
  for (const ElfW(Dyn) *entry = _DYNAMIC; entry && entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == tag) {
      const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)__ehdr_start;
      uintptr_t base = header && header->e_type == ET_DYN ? (uintptr_t)header : 0;
      return (const void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < base ? base : 0));
    }
  return NULL;
}

static bool is_listed(const char *name, size_t length, const char *const *list) {
  for (; *list; ++list)
    if (strlen(*list) == length && memcmp(name, *list, length) == 0)
      return true;
  return false;
}

// Only the hash tables tell. In GNU's, the last chain ends at the last symbol, and is marked there.
static uint32_t own_symbol_count(void) {
  const uint32_t *old = own_table(DT_HASH), *gnu = own_table(DT_GNU_HASH);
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

// Whether the executable or shared library that holds this code needs one of the functions.
static bool imports(const char *const *functions) {
  const ElfW(Sym) *symbols = own_table(DT_SYMTAB);
  const char *names = own_table(DT_STRTAB);
  for (uint32_t i = 0, count = own_symbol_count(); i < count; ++i) {
    const char *name = names + symbols[i].st_name;
    if (symbols[i].st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbols[i].st_info) == STB_GLOBAL &&
        is_listed(name, strlen(name), functions))
      return true;
  }
  return false;
}

// `pthread_create` calls `calloc`. An allocator that the program has written may count, print or
// refuse; a general one, which also tells a block's size, will not.
static bool has_home_made_calloc(void) {
  static const char *const name[] = {"calloc", NULL};
  if (is_static())
    return (const void *)calloc != __libc_calloc && !linked_usable_size;
  return is_in_executable(calloc) && !is_in_executable(linked_usable_size) &&
         (__pcc_is_in_library() || !imports(name));
}

// Threads cannot be had without these names, and a program may give them to things of its own.
bool __pcc_can_start_threads_unseen(void) {
  const void *const used[] = {pthread_attr_init,   pthread_attr_setstack,  pthread_create,
                              pthread_join,        pthread_key_create,     pthread_key_delete,
                              pthread_setspecific, pthread_setcancelstate, dl_iterate_phdr};
  if (__interceptor_pthread_create)
    return true;
  if (is_static())
    return (const void *)pthread_create == __pthread_create && !has_home_made_calloc();
  for (size_t i = 0; i < sizeof used / sizeof *used; ++i)
    if (is_in_executable(used[i]))
      return false;
  return !has_home_made_calloc();
}

// Joining or leaving a user namespace fails in a process with several threads.
bool __pcc_may_unshare(void) {
  static const char *const functions[] = {"unshare", "setns", NULL};
  return is_static() ? linked_unshare || linked_setns : imports(functions);
}

static bool needs_only_the_languages_libraries(void) {
  static const char *const known[] = {
      "ld-linux-x86-64", "libc",     "libm",      "libmvec",     "libpthread",  "librt",
      "libdl",           "libgcc_s", "libstdc++", "libc++",      "libc++abi",   "libunwind",
      "libomp",          "libgomp",  "libatomic", "libquadmath", "libgfortran", NULL};
  const char *names = own_table(DT_STRTAB);
  for (const ElfW(Dyn) *entry = _DYNAMIC; entry && entry->d_tag != DT_NULL; ++entry) {
    const char *name = entry->d_tag == DT_NEEDED ? names + entry->d_un.d_val : NULL;
    if (name && !is_listed(name, strcspn(name, "."), known))
      return false;
  }
  return true;
}

static Mapper find_mapper(void) {
  static const char *const mapping[] = {"mmap",    "mmap64",           "shmat", "mremap",
                                        "syscall", "remap_file_pages", NULL};
  static const char *const loading[] = {"dlopen", "dlmopen", NULL};
  // A static program always holds `mmap`, for `malloc`, and a sanitizer defines it.
  if (is_static() || __interceptor_pthread_create || imports(mapping))
    return OWN_CODE;
  bool is_alone =
      !__pcc_is_in_library() && !imports(loading) && needs_only_the_languages_libraries();
  return is_alone ? NOBODY : OTHER_LIBRARIES;
}

Mapper __pcc_mapper(void) {
  static _Atomic int known = -1;
  if (known < 0)
    known = find_mapper();
  return known;
}

// `omp_in_parallel` would start LLVM's library, or enrol this thread with it and change its
// affinity. So there it is asked only by the main thread, and once the library has made threads.
bool __pcc_is_in_openmp_region(void) {
  if (!omp_in_parallel || !omp_get_thread_num)
    return false;
  if (!__kmpc_global_num_threads)
    return omp_in_parallel();
  return __kmpc_global_num_threads(NULL) > 1 &&
         (omp_get_thread_num() || (KERNEL(SYS_gettid) == KERNEL(SYS_getpid) && omp_in_parallel()));
}
