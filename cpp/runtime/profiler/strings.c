// What the string functions touch. They are not called here, since the program may define them.
#include "runtime.h"

static void touch(SiteWord site, const char *text, size_t size, bool writes) {
  if (site >= 0)
    pccprof_touch(site, (uintptr_t)text, size, writes);
}

// Up to and including the first `last`. Volatile, or the optimiser would call strlen after all.
static size_t span(const volatile char *text, char last, size_t limit) {
  size_t size = 0;
  while (size < limit)
    if (text[size++] == last)
      break;
  return size;
}

HOOK void __pccprof_memchr(SiteWord site, const char *text, uint64_t wanted, size_t limit) {
  touch(site, text, span(text, (char)wanted, limit), false);
}

HOOK void __pccprof_strlen(SiteWord site, const char *text) {
  touch(site, text, span(text, 0, SIZE_MAX), false);
}

HOOK void __pccprof_strcpy(SiteWord site, const char *to, const char *from) {
  size_t size = span(from, 0, SIZE_MAX);
  touch(site, from, size, false);
  touch(site, to, size, true);
}

HOOK void __pccprof_strncmp(SiteWord site, const char *left, const char *right, size_t limit) {
  size_t same = 0;
  while (same < limit && left[same] && left[same] == right[same])
    ++same;
  size_t size = same < limit ? same + 1 : limit;
  touch(site, left, size, false);
  if (right != left)
    touch(site, right, size, false);
}

HOOK void __pccprof_strcmp(SiteWord site, const char *left, const char *right) {
  __pccprof_strncmp(site, left, right, SIZE_MAX);
}
