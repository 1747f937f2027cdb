// What the program may do, judged by the functions that it defines and imports. Most programs can
// neither map a file nor handle a signal, and so pay nothing for the care that others need.
#include "elf_tables.h"
#include "process.h"

#include <link.h>
#include <pthread.h>
#include <stdlib.h>

// glibc's own names for three of its functions, and that of a sanitizer's wrapper.
extern const char __libc_calloc[] IF_LINKED, __libc_free[] IF_LINKED;
extern const char __pthread_create[] IF_IN_THIS_LINK;
extern const char __interceptor_pthread_create[] IF_LINKED;

// These are never called: a static link holds them only if the program wants them.
#define MAYBE(name) extern const char linked_##name[] __asm__(#name) IF_LINKED
MAYBE(capset);
MAYBE(makecontext);
MAYBE(malloc_usable_size);
MAYBE(mlockall);
MAYBE(pkey_alloc);
MAYBE(setns);
MAYBE(unshare);

int omp_get_thread_num(void) IF_LINKED;
int omp_in_parallel(void) IF_LINKED;
int __kmpc_global_num_threads(void *place) IF_LINKED;

// The signs of the first traits, in their order. `syscall` can do anything.
static const char *const SIGNS[] = {
    "mmap mmap64 shmat mremap remap_file_pages syscall",
    "signal sigaction __sysv_signal sysv_signal bsd_signal ssignal sigset pthread_cancel syscall",
    "longjmp _longjmp siglongjmp __longjmp_chk setcontext swapcontext",
    "makecontext",
    "unshare setns capset cap_set_proc pkey_alloc mlockall",
    "fork _Fork __fork vfork clone daemon forkpty syscall",
    "dlopen dlmopen"};
enum { SIGN_COUNT = sizeof SIGNS / sizeof *SIGNS };

static const char LANGUAGES_LIBRARIES[] =
    "ld-linux-x86-64 libc libm libmvec libpthread librt libdl libgcc_s libstdc++ libc++ libc++abi "
    "libunwind libomp libgomp libatomic libquadmath libgfortran";

// A static program always holds `mmap`, `sigaction` and `longjmp`, for libc's own use.
static unsigned static_traits(void) {
  bool is_alone =
      linked_unshare || linked_setns || linked_capset || linked_pkey_alloc || linked_mlockall;
  return MAPS_FILES | HANDLES_SIGNALS | JUMPS | FORKS | (linked_makecontext ? MAKES_STACKS : 0) |
         (is_alone ? NEEDS_TO_BE_ALONE : 0);
}

static unsigned find_traits(void) {
  if (__pcc_is_static())
    return static_traits();
  unsigned found = __pcc_imports(__pcc_executable(), SIGNS, SIGN_COUNT);
  // An interpreter that loads us imports nearly everything, so little of that counts.
  if (!__pcc_is_in_executable(find_traits))
    found = (found & (JUMPS | MAKES_STACKS)) | IS_LIBRARY | HAS_OTHER_CODE |
            __pcc_imports(__pcc_own_library(), SIGNS, SIGN_COUNT);
  else if (!__pcc_needs_only(__pcc_executable(), LANGUAGES_LIBRARIES))
    found |= HAS_OTHER_CODE;
  // A sanitizer defines these functions, so they are not imported.
  found |= __interceptor_pthread_create ? MAPS_FILES | HANDLES_SIGNALS | FORKS : 0;
  return found | (found & HAS_OTHER_CODE ? HANDLES_SIGNALS | FORKS : 0);
}

bool __pcc_program(Trait trait) {
  enum { KNOWN = 1 << 16 };
  static _Atomic unsigned traits;
  if (!traits)
    traits = find_traits() | KNOWN;
  return traits & trait;
}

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

// An imported function can have its address in an executable that is not position-independent.
static bool is_programs(const void *function, const char *name) {
  return __pcc_is_in_executable(function) && !__pcc_imports(__pcc_executable(), &name, 1);
}

#define IS_PROGRAMS(name) is_programs(name, #name)

static bool is_home_made(const void *function, const char *name) {
  if (__pcc_is_in_executable(function))
    return is_programs(function, name) &&
           !is_programs(linked_malloc_usable_size, "malloc_usable_size");
  return !__pcc_is_glibcs(function) && !__pcc_share_module(function, linked_malloc_usable_size);
}

// A thread's start calls `calloc`, and its end `free`. An allocator that the program has written
// may count, print or refuse; a general one, which also tells a block's size, will not.
static bool has_home_made_allocator(void) {
  if (__pcc_is_static())
    return ((const void *)calloc != __libc_calloc || (const void *)free != __libc_free) &&
           !linked_malloc_usable_size;
  return is_home_made(calloc, "calloc") || is_home_made(free, "free");
}

// Threads cannot be had without these names, and a program may give them to things of its own.
static bool has_own_threads(void) {
  if (__pcc_is_static())
    return (const void *)pthread_create != __pthread_create;
  return IS_PROGRAMS(pthread_attr_init) || IS_PROGRAMS(pthread_attr_setstack) ||
         IS_PROGRAMS(pthread_create) || IS_PROGRAMS(pthread_join) ||
         IS_PROGRAMS(pthread_key_create) || IS_PROGRAMS(pthread_key_delete) ||
         IS_PROGRAMS(pthread_setspecific) || IS_PROGRAMS(pthread_setcancelstate) ||
         IS_PROGRAMS(pthread_setaffinity_np) || IS_PROGRAMS(dl_iterate_phdr);
}

bool __pcc_can_start_threads_unseen(void) {
  return __interceptor_pthread_create || !(has_own_threads() || has_home_made_allocator());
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
