// <string.h> and <ctype.h>. Of a comparison C fixes only the sign, so only that may be used.
#include "models.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>

typedef const unsigned char *Bytes;

static inline int compare(Bytes one, Bytes other, size_t count, bool stops_at_zero) {
  for (size_t at = 0; at != count; ++at)
    if (one[at] != other[at] || (stops_at_zero && !one[at]))
      return one[at] - other[at];
  return 0;
}

MODEL(int, strcmp, Bytes one, Bytes other) { return compare(one, other, SIZE_MAX, true); }
MODEL(int, strncmp, Bytes one, Bytes other, size_t count) {
  return compare(one, other, count, true);
}
MODEL(int, bcmp, Bytes one, Bytes other, size_t count) { return compare(one, other, count, false); }

static inline Bytes search(Bytes text, unsigned char wanted, size_t count, bool stops_at_zero) {
  for (size_t at = 0; at != count; ++at) {
    if (text[at] == wanted)
      return text + at;
    if (stops_at_zero && !text[at])
      break;
  }
  return NULL;
}

MODEL(Bytes, strchr, Bytes text, int wanted) { return search(text, wanted, SIZE_MAX, true); }
MODEL(Bytes, memchr, Bytes text, int wanted, size_t count) {
  return search(text, wanted, count, false);
}

MODEL(Bytes, strrchr, Bytes text, int wanted) {
  Bytes last = NULL;
  do
    last = *text == (unsigned char)wanted ? text : last;
  while (*text++);
  return last;
}

MODEL(size_t, strnlen, Bytes text, size_t most) {
  size_t length = 0;
  while (length != most && text[length])
    ++length;
  return length;
}

MODEL(Bytes, strstr, Bytes text, Bytes word) {
  for (;; ++text) {
    size_t at = 0;
    while (word[at] && text[at] == word[at])
      ++at;
    if (!word[at])
      return text;
    if (!text[at])
      return NULL;
  }
}

static inline size_t span(Bytes text, Bytes set, bool inside) {
  size_t length = 0;
  while (text[length] && (model_strchr(set, text[length]) != NULL) == inside)
    ++length;
  return length;
}

MODEL(size_t, strspn, Bytes text, Bytes set) { return span(text, set, true); }
MODEL(size_t, strcspn, Bytes text, Bytes set) { return span(text, set, false); }
MODEL(Bytes, strpbrk, Bytes text, Bytes set) {
  text += span(text, set, false);
  return *text ? text : NULL;
}

MODEL(unsigned char *, stpcpy, unsigned char *to, Bytes from) {
  size_t at = 0;
  for (unsigned char byte; (to[at] = byte = from[at], byte);)
    ++at;
  return to + at;
}

MODEL(unsigned char *, strcpy, unsigned char *to, Bytes from) {
  model_stpcpy(to, from);
  return to;
}

MODEL(unsigned char *, strcat, unsigned char *to, Bytes from) {
  model_stpcpy(to + model_strnlen(to, SIZE_MAX), from);
  return to;
}

MODEL(unsigned char *, strncpy, unsigned char *to, Bytes from, size_t count) {
  size_t length = model_strnlen(from, count);
  __builtin_memcpy(to, from, length);
  __builtin_memset(to + length, 0, count - length);
  return to;
}

static inline unsigned char *copy_and_end(unsigned char *to, Bytes from, size_t length) {
  __builtin_memcpy(to, from, length);
  to[length] = 0;
  return to;
}

MODEL(unsigned char *, strncat, unsigned char *to, Bytes from, size_t most) {
  copy_and_end(to + model_strnlen(to, SIZE_MAX), from, model_strnlen(from, most));
  return to;
}

// How `snprintf` fills its buffer.
MODEL(void, truncated_copy, unsigned char *to, size_t room, Bytes from, size_t length) {
  if (room)
    copy_and_end(to, from, length < room ? length : room - 1);
}

MODEL(unsigned char *, strndup, Bytes text, size_t most) {
  size_t length = model_strnlen(text, most);
  return copy_and_end(obtain(length + 1, MALLOC_ALIGNMENT), text, length);
}

MODEL(unsigned char *, strdup, Bytes text) { return model_strndup(text, SIZE_MAX); }

// As the macros of glibc's header do it, with the tables of the calling thread's locale.
static inline bool is_in_table(int c) { return c >= -128 && c < 256; }
MODEL(int, tolower, int c) { return is_in_table(c) ? (*__ctype_tolower_loc())[c] : c; }
MODEL(int, toupper, int c) { return is_in_table(c) ? (*__ctype_toupper_loc())[c] : c; }

#define CLASS(name)                                                                                \
  MODEL(int, is##name, int c) { return (*__ctype_b_loc())[c] & (unsigned short)_IS##name; }
CLASS(alnum)
CLASS(alpha)
CLASS(blank)
CLASS(cntrl)
CLASS(digit)
CLASS(graph)
CLASS(lower)
CLASS(print)
CLASS(punct)
CLASS(space)
CLASS(upper)
CLASS(xdigit)

static inline int compare_in_lower_case(Bytes one, Bytes other, size_t count) {
  const int32_t *lower = *__ctype_tolower_loc();
  for (size_t at = 0; at != count; ++at)
    if (lower[one[at]] != lower[other[at]] || !one[at])
      return lower[one[at]] - lower[other[at]];
  return 0;
}

MODEL(int, strcasecmp, Bytes one, Bytes other) {
  return compare_in_lower_case(one, other, SIZE_MAX);
}
MODEL(int, strncasecmp, Bytes one, Bytes other, size_t count) {
  return compare_in_lower_case(one, other, count);
}
