// Reads the kernel's text files, without `stdio`, which allocates and needs a deep stack.
#include "process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

// It holds a line of the list of mappings, which ends in a path.
enum { LINES_SIZE = 15 * 1024 };

static long open_to_read(const char *path) {
  return KERNEL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

bool __pcc_read_text(const char *path, char *text, size_t size) {
  long file = open_to_read(path);
  if (file < 0)
    return false;
  long length = KERNEL(SYS_read, file, text, size - 1);
  KERNEL(SYS_close, file);
  text[greatest(length, 0)] = '\0';
  return length > 0;
}

bool __pcc_append(char *text, size_t size, const char *more) {
  size_t length = strlen(text), added = strlen(more) + 1;
  return length + added <= size && memcpy(text + length, more, added);
}

bool __pcc_append_number(char *text, size_t size, long number) {
  char digits[24] = "", *first = digits + sizeof digits - 1;
  do
    *--first = (char)('0' + number % 10);
  while (number /= 10);
  return __pcc_append(text, size, first);
}

// LOW-HIGH rwxp OFFSET MAJOR:MINOR INODE PATH
static Mapping parse_mapping(char *line) {
  Mapping mapping = {.low = strtoull(line, &line, 16)};
  mapping.high = strtoull(line + 1, &line, 16);
  mapping.writable = line[2] == 'w';
  mapping.executable = line[3] == 'x';
  mapping.shared = line[4] == 's';
  mapping.offset = strtoull(line + 5, &line, 16);
  mapping.device = strtoull(line, &line, 16) << 32;
  mapping.device |= strtoull(line + 1, &line, 16);
  mapping.inode = strtoull(line, &line, 10);
  mapping.path = line + strspn(line, " ");
  return mapping;
}

bool __pcc_visit_mappings(bool (*visit)(const Mapping *, void *), void *context) {
  // The main thread's list is empty once that thread has ended.
  long file = open_to_read("/proc/thread-self/maps"), length = -1;
  if (file < 0)
    return false;
  char *text = __pcc_allocate(LINES_SIZE);
  bool goes_on = text;
  for (size_t held = 0; goes_on && length;) {
    length = KERNEL(SYS_read, file, text + held, LINES_SIZE - held);
    goes_on = length >= 0 || length == -EINTR;
    held += greatest(length, 0);
    char *line = text;
    for (char *end; goes_on && (end = memchr(line, '\n', text + held - line)); line = end + 1) {
      *end = '\0';
      Mapping mapping = parse_mapping(line);
      goes_on = visit(&mapping, context);
    }
    held -= line - text;
    memmove(text, line, held);
    goes_on &= held < LINES_SIZE;
  }
  __pcc_free(text);
  KERNEL(SYS_close, file);
  return goes_on;
}
