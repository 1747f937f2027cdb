// clang may turn a threaded copy into calls of these where it did not turn the original loop. A
// link that has no C library, and none of its own, takes them from here.
#include <stddef.h>

#define FALLBACK __attribute__((weak))

FALLBACK void *memmove(void *to, const void *from, size_t size) {
  volatile char *target = to;
  const char *source = from;
  for (size_t done = 0; done < size; ++done) {
    size_t at = to < from ? done : size - 1 - done;
    target[at] = source[at];
  }
  return to;
}

FALLBACK void *memcpy(void *to, const void *from, size_t size) {
  void *rest = to;
  __asm__ volatile("rep movsb" : "+D"(rest), "+S"(from), "+c"(size) : : "memory");
  return to;
}

FALLBACK void *memset(void *to, int value, size_t size) {
  void *rest = to;
  __asm__ volatile("rep stosb" : "+D"(rest), "+c"(size) : "a"(value) : "memory");
  return to;
}
