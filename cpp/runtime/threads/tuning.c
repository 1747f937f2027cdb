// Lets `irgraph tune` try a loop's schedules without a rebuild. Each line of PCC_TUNING_SCHEDULES
// is `LINE SCHEDULE CHUNK FILE`, and ends in a line break. A schedule only cuts the iterations into
// blocks, so none can change a result.
#include "runtime.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_CHUNK = 65536 };

static const char *after_word(const char *text) {
  while (*text != '\n' && *text++ != ' ') {
  }
  return text;
}

static int number_at(const char *text) {
  int64_t number = 0;
  for (; *text >= '0' && *text <= '9'; ++text)
    number = least(number * 10 + *text - '0', INT32_MAX);
  return (int)number;
}

__attribute__((noinline)) static int listed_flags(const char *list, const __pcc_site *site,
                                                  int flags) {
  for (const char *end; (end = strchr(list, '\n')); list = end + 1) {
    const char *name = after_word(list), *chunk = after_word(name), *file = after_word(chunk);
    if (number_at(list) != site->__line || strncmp(file, site->__file, end - file) != 0 ||
        site->__file[end - file])
      continue;
    int schedule = *name == 'd'   ? __pcc_dynamic
                   : *name == 'g' ? __pcc_guided
                   : *name == 'c' ? __pcc_cyclic
                                  : 0;
    int kept = flags & (__pcc_chunk - 1) & ~(__pcc_dynamic | __pcc_guided | __pcc_cyclic);
    return kept | schedule | (int)least(number_at(chunk), LARGEST_CHUNK) * __pcc_chunk;
  }
  return flags;
}

CLOSE_AT_HAND int __pcc_tuned_flags(const __pcc_site *site, int flags) {
  static const char *_Atomic list;
  static _Atomic bool is_read;
  if (!is_read) {
    list = getenv("PCC_TUNING_SCHEDULES");
    is_read = true;
  }
  return list ? listed_flags(list, site, flags) : flags;
}
