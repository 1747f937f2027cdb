// The kernel and the processor, reached directly. ISO C leaves names such as `open`, `mmap` and
// `syscall` to the program, and libc's wrappers would also set errno or act on a cancellation.
#ifndef PCC_SYSTEM_H
#define PCC_SYSTEM_H

#include <linux/futex.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum { CACHE_LINE = 64, PAGE = 4096, CYCLES_PER_NANOSECOND = 3 };
static const int64_t MICROSECOND = 1000, MILLISECOND = 1000000;

// For large variables that start as zeros. They follow the program's `.bss`, however long that is,
// and so do not spread the small ones over pages that each cost a fault. Clang ignores the model
// inside a function.
#define OUT_OF_THE_WAY __attribute__((model("large"), section(".bss.pcc")))

// For the functions that a refused loop calls. The linker puts them together in front of the
// program's own code, so that they cost no page fault.
#define CLOSE_AT_HAND __attribute__((hot))

static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t greatest(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t clamp(int64_t value, int64_t low, int64_t high) {
  return least(greatest(value, low), high);
}

// A failed call returns a negative error number.
static inline long system_call(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
}

#define WITH_SIX(number, a, b, c, d, e, f, ...)                                                    \
  system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define KERNEL(...) WITH_SIX(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

// A value that no other living thread has.
static inline uintptr_t own_thread(void) { return (uintptr_t)__builtin_thread_pointer(); }

static inline int64_t soft_limit(int resource) {
  struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  KERNEL(SYS_prlimit64, 0, resource, NULL, &limit);
  return limit.rlim_cur > INT64_MAX ? INT64_MAX : (int64_t)limit.rlim_cur;
}

static inline void sleep_while(_Atomic uint32_t *word, uint32_t value) {
  KERNEL(SYS_futex, word, FUTEX_WAIT_PRIVATE, value);
}

static inline void wake_sleepers(_Atomic uint32_t *word) {
  KERNEL(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

// The kernel's forms of `sigset_t` and `struct sigaction`.
typedef uint64_t Signals;
typedef void Handler(int number, void *details, void *context);
typedef struct {
  Handler *handler;
  unsigned long flags;
  void (*restorer)(void);
  Signals mask;
} SignalAction;
enum { LAST_SIGNAL = 64, HAS_RESTORER = 0x04000000 };

static inline bool is_function(Handler *handler) { return (uintptr_t)handler > (uintptr_t)SIG_IGN; }

#define SIGNAL_BIT(number) ((Signals)1 << ((number) - 1))

// glibc needs 32 and 33 for itself, on every thread.
static const Signals PROGRAMS_SIGNALS = ~(SIGNAL_BIT(32) | SIGNAL_BIT(33));
static const Signals FAULTS = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) |
                              SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS);

// Returns the mask of before.
static inline Signals set_mask(int how, Signals signals) {
  Signals before = 0;
  KERNEL(SYS_rt_sigprocmask, how, &signals, &before, sizeof signals);
  return before;
}

static inline SignalAction action_of(int number) {
  SignalAction action = {0};
  KERNEL(SYS_rt_sigaction, number, NULL, &action, sizeof(Signals));
  return action;
}

// The address of such a symbol is null unless something else has brought it into the process.
#define IF_LINKED __attribute__((weak, visibility("default")))
#define IF_IN_THIS_LINK __attribute__((weak, visibility("hidden")))

// ThreadSanitizer does not see this library's atomics, so it is told of each hand-over.
void __tsan_acquire(void *token) IF_LINKED;
void __tsan_release(void *token) IF_LINKED;

static inline void note_acquire(void *token) {
  if (__tsan_acquire)
    __tsan_acquire(token);
}

static inline void note_release(void *token) {
  if (__tsan_release)
    __tsan_release(token);
}

#endif
