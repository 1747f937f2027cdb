// When output may run after later iterations have, and which memory is then the output's alone.
#include "elf_tables.h"
#include "ordered.h"
#include "pcc_streams.h"

#include <locale.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

// clang-format off
#define WRITERS(EACH) \
  EACH(printf) EACH(fprintf) EACH(__printf_chk) EACH(__fprintf_chk) EACH(puts) EACH(fputs) \
  EACH(putchar) EACH(putc) EACH(fputc) EACH(fwrite) EACH(fflush) EACH(fputs_unlocked) \
  EACH(putchar_unlocked) EACH(putc_unlocked) EACH(fputc_unlocked) EACH(fwrite_unlocked) \
  EACH(fflush_unlocked) EACH(ferror) EACH(sprintf) EACH(snprintf)
WRITERS(WEAK_FUNCTION)
WEAK_FUNCTION(write) WEAK_FUNCTION(writev) WEAK_FUNCTION(malloc)
WEAK_FUNCTION(_Znwm) WEAK_FUNCTION(_ZdlPv) WEAK_FUNCTION(_ZNSt6locale7classicEv)
void *new_handler(void) __asm__("_ZSt15get_new_handlerv") __attribute__((weak));
// clang-format on

locale_t __uselocale(locale_t locale);

enum { MOST_RESERVED = 64 };
static __pcc_span reserved[MOST_RESERVED];
static _Atomic int reserved_count;
static atomic_flag is_reserving;

bool __pcc_may_allocate;

// Another file of the program may define any of these. In a static link, nothing tells.
static bool is_stdio_glibcs(void) {
  const void *writers[] = {WRITERS(ADDRESS)};
  if (__pcc_is_static())
    return false;
  for (size_t index = 0; index < sizeof writers / sizeof *writers; ++index)
    if (!__pcc_is_glibcs(writers[index]))
      return false;
  return !__pcc_is_programs(&weak_write) && !__pcc_is_programs(&weak_writev) &&
         !__pcc_is_programs(&weak_malloc) &&
         !__pcc_is_imported("register_printf_function register_printf_specifier");
}

static bool is_new_librarys(void) {
  const void *known = &weak__ZNSt6locale7classicEv;
  return new_handler && !__pcc_is_programs(known) && __pcc_share_module(known, &weak__Znwm) &&
         __pcc_share_module(known, &weak__ZdlPv);
}

static bool has_plain_stdio, has_plain_new;

static void examine_libraries(void) {
  static bool is_examined;
  if (is_examined)
    return;
  has_plain_stdio = is_stdio_glibcs();
  has_plain_new = has_plain_stdio && is_new_librarys();
  is_examined = true;
}

// Workers have the process's locale.
bool __pcc_can_format_ahead(void) {
  examine_libraries();
  return has_plain_stdio && __uselocale(NULL) == LC_GLOBAL_LOCALE;
}

bool __pcc_can_defer_output(void) {
  examine_libraries();
  __pcc_may_allocate = has_plain_new && !new_handler();
  // A write raises these signals itself, so their handlers may count on where the loop is.
  return has_plain_stdio && !is_function(action_of(SIGPIPE).handler) &&
         !is_function(action_of(SIGXFSZ).handler);
}

Spans __pcc_reserved(void) { return (Spans){reserved, reserved_count}; }

void __pcc_forget_reserved(void) { reserved_count = 0; }

static __pcc_span span_of(const void *start, size_t size) {
  return (__pcc_span){(int64_t)start, (int64_t)start + (int64_t)size};
}

bool __pcc_is_reserved(const void *start, size_t size) {
  __pcc_span wanted = span_of(start, size);
  for (int index = reserved_count; index--;)
    if (reserved[index].__low == wanted.__low && reserved[index].__high == wanted.__high)
      return true;
  return false;
}

bool __pcc_reserve_span(const void *start, size_t size) {
  if (__pcc_is_reserved(start, size))
    return true;
  while (atomic_flag_test_and_set(&is_reserving))
    KERNEL(SYS_sched_yield);
  bool has_room = reserved_count < MOST_RESERVED;
  if (has_room) {
    reserved[reserved_count] = span_of(start, size);
    ++reserved_count;
  }
  atomic_flag_clear(&is_reserving);
  return has_room;
}

// A stream in memory, or with the program's own functions, could change what the loop reads. The
// loop itself reaches into a `FILE` where glibc's `putc_unlocked` or `ferror_unlocked` is inlined.
const void *__pcc_admit_file(const void *file) {
  enum { HAS_USERS_BUFFER = 1, IS_ON_FILE = 0x2000 }; // glibc's _IO_USER_BUF and _IO_IS_FILEBUF
  const FILE *stream = file;
  if (!stream || __pcc_is_reserved(stream, sizeof *stream))
    return file;
  if (!(stream->_flags & IS_ON_FILE) || stream->_fileno < 0 ||
      (stream->_flags & HAS_USERS_BUFFER &&
       !__pcc_reserve_span(stream->_IO_buf_base, stream->_IO_buf_end - stream->_IO_buf_base)))
    return NULL;
  return __pcc_reserve_span(stream, sizeof *stream) ? file : NULL;
}
