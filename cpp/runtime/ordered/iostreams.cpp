// Admits libstdc++'s streams to the output stage. It reads their private members, and refers to the
// library only by weak names, since a C program's link may take in this file too.
#include "pcc_streams.h"

#include <cstring>
#include <ext/stdio_sync_filebuf.h>
#include <fstream>
#include <sstream>

#define WEAK(symbol) __asm__(symbol) __attribute__((weak, visibility("default")))

// These are the `type_info` objects of classes.
extern const char file_buffers[] WEAK("_ZTISt13basic_filebufIcSt11char_traitsIcEE");
extern const char stdio_buffers[] WEAK("_ZTIN9__gnu_cxx18stdio_sync_filebufIcSt11char_traitsIcEEE");
extern const char
    string_buffers[] WEAK("_ZTINSt7__cxx1115basic_stringbufIcSt11char_traitsIcESaIcEEE");
extern const char unsynced_buffers[] WEAK("_ZTIN9__gnu_cxx13stdio_filebufIcSt11char_traitsIcEEE");
extern const char ctypes[] WEAK("_ZTISt5ctypeIcE");
extern const char codecvts[] WEAK("_ZTISt7codecvtIcc11__mbstate_tE");
extern const char num_puts[] WEAK("_ZTISt7num_putIcSt19ostreambuf_iteratorIcSt11char_traitsIcEEE");
const std::locale &classic_locale() WEAK("_ZNSt6locale7classicEv");
void fill_widening_table(const std::ctype<char> *) WEAK("_ZNKSt5ctypeIcE13_M_widen_initEv");
void insert(void *, const char *, size_t)
    WEAK("_ZSt16__ostream_insertIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_PKS3_l");

static_assert(offsetof(std::ios, _M_precision) == __pcc_format_start);
static_assert(offsetof(std::ios, _M_exception) == __pcc_format_end);
static_assert(offsetof(std::ios, _M_streambuf_state) + sizeof(std::ios::iostate) ==
              __pcc_state_end);
static_assert(offsetof(std::ios, _M_fill) == __pcc_fill);
static_assert(offsetof(std::ios, _M_fill_init) == __pcc_has_fill);
static_assert(offsetof(std::ios, _M_ctype) == __pcc_ctype);
static_assert(offsetof(std::string, _M_string_length) == __pcc_string_length);

// Whether the object is of exactly that class. Its virtual table tells, as the Itanium ABI says.
static bool is_one_of(const char *type, const void *object) {
  return type && object && (*static_cast<const char *const *const *>(object))[-1] == type;
}

// Otherwise it would overwrite bytes that the program can name.
static bool only_appends(const std::stringbuf &buffer) {
  const char *start = buffer._M_string._M_dataplus._M_p;
  return buffer._M_out_beg == start && buffer._M_out_cur >= buffer._M_in_end &&
         buffer._M_out_cur >= start + buffer._M_string._M_string_length;
}

static bool admit_buffer(const std::streambuf *buffer) {
  if (is_one_of(stdio_buffers, buffer))
    return __pcc_admit_file(
        static_cast<const __gnu_cxx::stdio_sync_filebuf<char> *>(buffer)->_M_file);
  if (is_one_of(string_buffers, buffer))
    return __pcc_is_reserved(buffer, sizeof(std::stringbuf)) ||
           (__pcc_may_allocate && only_appends(*static_cast<const std::stringbuf *>(buffer)) &&
            __pcc_reserve_span(buffer, sizeof(std::stringbuf)));
  if (!is_one_of(file_buffers, buffer) && !is_one_of(unsynced_buffers, buffer))
    return false;
  const auto &file = *static_cast<const std::filebuf *>(buffer);
  return is_one_of(codecvts, file._M_codecvt) &&
         (file._M_buf_allocated || !file._M_buf ||
          __pcc_reserve_span(file._M_buf, file._M_buf_size)) &&
         __pcc_reserve_span(&file, sizeof file);
}

static bool has_classic_locale(const std::ios &state) {
  return classic_locale && state._M_ios_locale._M_impl == classic_locale()._M_impl &&
         is_one_of(ctypes, state._M_ctype) && is_one_of(num_puts, state._M_num_put);
}

// Each output first flushes the stream that this one is tied to.
static bool admit(const std::ios &state, int most_ties) {
  if (__pcc_is_reserved(&state, sizeof state))
    return true;
  if (state._M_exception || !has_classic_locale(state) || !fill_widening_table ||
      (state._M_tie && (!most_ties || !admit(*state._M_tie, most_ties - 1))) ||
      !admit_buffer(state._M_streambuf))
    return false;
  // Other stages read this table, so the output must not be the one to fill it.
  if (!state._M_ctype->_M_widen_ok)
    fill_widening_table(state._M_ctype);
  return __pcc_reserve_span(&state, sizeof state);
}

const void *__pcc_admit_stream(const void *stream, size_t needs_fill) {
  constexpr int MOST_TIES = 4;
  const std::ios *state = static_cast<const std::ostream *>(stream);
  return state && admit(*state, MOST_TIES) && (!needs_fill || state->_M_fill_init) ? state->_M_ctype
                                                                                   : nullptr;
}

static char *field_of(void *stream, size_t offset) {
  std::ios &state = *static_cast<std::ostream *>(stream);
  return reinterpret_cast<char *>(&state) + offset;
}

size_t __pcc_get_field(void *stream, size_t offset, size_t size) {
  size_t value = 0;
  std::memcpy(&value, field_of(stream, offset), size);
  return value;
}

void __pcc_set_field(void *stream, size_t offset, size_t size, size_t value) {
  std::memcpy(field_of(stream, offset), &value, size);
}

void __pcc_insert(void *stream, const char *bytes, size_t size) { insert(stream, bytes, size); }

void __pcc_insert_byte(void *stream, size_t byte) {
  char text = static_cast<char>(byte);
  insert(stream, &text, 1);
}
