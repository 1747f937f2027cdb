// The functions through which generated stages use streams. docs/internals/ordered.md explains
// them.
#ifndef PCC_STREAMS_H
#define PCC_STREAMS_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// Offsets in `std::ios` and `std::string`, which inline functions have made part of libstdc++'s
// binary interface. iostreams.cpp holds them against its headers.
enum {
  __pcc_format_start = 8, // precision, width and flags
  __pcc_format_end = 28,
  __pcc_state_end = 36, // after the exception mask and the state
  __pcc_fill = 224,
  __pcc_has_fill = 225,
  __pcc_ctype = 240,
  __pcc_string_length = 8, // after the pointer
};

#pragma GCC visibility push(hidden)

// A head or a body calls these. The result is null unless output to the stream can neither throw
// nor run the program's code. Otherwise the stream's memory is reserved for the output stage.
const void *__pcc_admit_file(const void *file);
// The result is the stream's `std::ctype`. With `needs_fill`, its fill character must be known.
const void *__pcc_admit_stream(const void *stream, size_t needs_fill);

// The output stage calls these, on an admitted `std::ostream`. A field is a part of its `std::ios`.
size_t __pcc_get_field(void *stream, size_t offset, size_t size);
void __pcc_set_field(void *stream, size_t offset, size_t size, size_t value);
void __pcc_insert(void *stream, const char *bytes, size_t size);
void __pcc_insert_byte(void *stream, size_t byte);

// For the library itself. No access of another stage may reach what a round has reserved.
bool __pcc_reserve_span(const void *start, size_t size); // false if there is no room
bool __pcc_is_reserved(const void *start, size_t size);
extern bool __pcc_may_allocate; // whether `operator new` runs none of the program's code

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
