// Private and reduced arrays. Their copies are in mapped memory, since a stack may be small.
//
// The original serves as one of the copies: for the last block of scratch space, for the first
// thread of an integer reduction, and for the first block of a floating-point one.
#include "runtime.h"

#include <string.h>

enum { MAX_FLOAT_COPIES = 32 };
static const int64_t MAX_COPIED_BYTES = (int64_t)1 << 30;
// Filling and combining a copy may take this share of the loop's cycles, at one cycle a byte.
enum { WORK_PER_COPIED_BYTE = 2 };

static bool is_per_block(const Buffer *buffer) {
  return buffer->cell_size && buffer->kind == __pcc_float;
}

static int add(__pcc_region *region, uint64_t base, int64_t low, int64_t high, Buffer buffer) {
  uint64_t size = high > low ? (uint64_t)high - (uint64_t)low : 0;
  if (size > (uint64_t)MAX_COPIED_BYTES)
    return 0;
  Buffer *buffers = __pcc_resize(region->buffers, (region->buffer_count + 1) * sizeof *buffers);
  if (!buffers)
    return 0;
  buffer.original = (char *)(base + low);
  buffer.low = low;
  buffer.size = size;
  buffer.stride = (size + CACHE_LINE + PAGE - 1) / PAGE * PAGE;
  buffers[region->buffer_count++] = buffer;
  region->buffers = buffers;
  return 1;
}

int __pcc_scratch(__pcc_region *region, uint64_t base, int64_t low, int64_t high, int copy_in) {
  return add(region, base, low, high, (Buffer){.copy_in = copy_in});
}

int __pcc_reduced(__pcc_region *region, uint64_t base, int64_t low, int64_t high, int cell_size,
                  int kind, int combiner) {
  return add(region, base, low, high,
             (Buffer){.cell_size = cell_size, .kind = kind, .combiner = combiner});
}

// Lowers the numbers of threads and fixed blocks to what the copies allow. The answer and the
// blocks do not depend on the number of threads.
bool __pcc_fit_buffers(__pcc_region *region) {
  int64_t all = 1, filled = 1;
  bool per_block = false;
  for (int i = 0; i < region->buffer_count; ++i) {
    const Buffer *buffer = &region->buffers[i];
    all += buffer->size;
    filled += buffer->copy_in || buffer->cell_size ? buffer->size : 0;
    per_block |= is_per_block(buffer);
  }
  int64_t copies = 1 + MAX_COPIED_BYTES / all;
  if (!region->forced)
    copies = least(copies, 1 + region->work / WORK_PER_COPIED_BYTE / filled);
  if (per_block)
    region->blocks = least(region->blocks, least(copies, MAX_FLOAT_COPIES));
  region->threads = (int)least(region->threads, copies);
  return copies >= 2;
}

// The value that leaves any other as it is, in the low bytes.
static __pcc_u128 identity(const Buffer *buffer) {
  if (buffer->kind == __pcc_float) {
    double wide = buffer->combiner == __pcc_add   ? -0.0
                  : buffer->combiner == __pcc_mul ? 1.0
                                                  : __builtin_nan("");
    float narrow = (float)wide;
    __pcc_u128 bits = 0;
    memcpy(&bits, buffer->cell_size == sizeof narrow ? (void *)&narrow : &wide, buffer->cell_size);
    return bits;
  }
  __pcc_u128 sign = (__pcc_u128)(buffer->kind == __pcc_signed) << (8 * buffer->cell_size - 1);
  switch (buffer->combiner) {
  case __pcc_mul:
    return 1;
  case __pcc_and:
    return ~(__pcc_u128)0;
  case __pcc_min:
    return ~sign;
  case __pcc_max:
    return sign;
  default:
    return 0;
  }
}

static void fill_with_identity(const Buffer *buffer, char *copy) {
  __pcc_u128 cell = identity(buffer);
  memcpy(copy, &cell, buffer->cell_size);
  for (size_t done = buffer->cell_size; done < buffer->size; done *= 2)
    memcpy(copy + done, copy, least(done, buffer->size - done));
}

bool __pcc_copy_buffers(__pcc_region *region) {
  for (int i = 0; i < region->buffer_count; ++i) {
    Buffer *buffer = &region->buffers[i];
    buffer->copy_count = is_per_block(buffer) ? region->blocks : region->threads;
    buffer->copy_count -= buffer->cell_size != 0;
    size_t copies_size = buffer->copy_count * buffer->stride + PAGE;
    buffer->allocation = __pcc_allocate(copies_size + buffer->copy_count);
    if (!buffer->allocation)
      return false;
    buffer->started = memset(buffer->allocation + copies_size, false, buffer->copy_count);
    // A copy lies in its page as the original does, which keeps any alignment.
    buffer->copies =
        buffer->allocation + ((uintptr_t)buffer->original - (uintptr_t)buffer->allocation) % PAGE;
    for (int64_t number = 0; buffer->copy_in && buffer->size && number < buffer->copy_count;
         ++number)
      memcpy(buffer->copies + number * buffer->stride, buffer->original, buffer->size);
  }
  return true;
}

char *__pcc_buffer(const __pcc_member *member, int index, int64_t block) {
  const __pcc_region *region = member->region;
  const Buffer *buffer = &region->buffers[index];
  if (region->is_sampling)
    return (char *)((uintptr_t)buffer->original - buffer->low);
  int64_t number = is_per_block(buffer) ? block : member->number;
  if (buffer->cell_size)
    --number;
  else if (block == region->blocks - 1)
    number = -1;
  char *first = number < 0 ? buffer->original : buffer->copies + number * buffer->stride;
  // Filled here, a copy is in the cache of the core that uses it.
  if (buffer->cell_size && buffer->size && number >= 0 && !buffer->started[number]) {
    fill_with_identity(buffer, first);
    buffer->started[number] = true;
  }
  return (char *)((uintptr_t)first - buffer->low);
}

// The range may reach past the real array, so only cells that the loop changed are touched.
#define COMBINE(Cell, result)                                                                      \
  for (size_t at = 0; at + sizeof(Cell) <= buffer->size; at += sizeof(Cell)) {                     \
    if (memcmp(copy + at, &unchanged, sizeof(Cell)) == 0)                                          \
      continue;                                                                                    \
    Cell a, b;                                                                                     \
    memcpy(&a, original + at, sizeof a);                                                           \
    memcpy(&b, copy + at, sizeof b);                                                               \
    a = (Cell)(result);                                                                            \
    memcpy(original + at, &a, sizeof a);                                                           \
  }                                                                                                \
  break

#define DEFINE_INTEGER_COMBINER(bits)                                                              \
  static void combine_##bits(const Buffer *buffer, const char *copy) {                             \
    __pcc_u128 unchanged = identity(buffer);                                                       \
    char *original = buffer->original;                                                             \
    typedef __pcc_u##bits Unsigned;                                                                \
    /* Flipping the sign bit makes unsigned order agree with signed order. */                      \
    Unsigned flip = (Unsigned)(buffer->kind == __pcc_signed) << ((bits) - 1);                      \
    switch (buffer->combiner) {                                                                    \
    case __pcc_add:                                                                                \
      COMBINE(Unsigned, a + b);                                                                    \
    case __pcc_mul:                                                                                \
      COMBINE(Unsigned, 1u * a * b);                                                               \
    case __pcc_and:                                                                                \
      COMBINE(Unsigned, a & b);                                                                    \
    case __pcc_or:                                                                                 \
      COMBINE(Unsigned, a | b);                                                                    \
    case __pcc_xor:                                                                                \
      COMBINE(Unsigned, a ^ b);                                                                    \
    case __pcc_min:                                                                                \
      COMBINE(Unsigned, (b ^ flip) < (a ^ flip) ? b : a);                                          \
    default:                                                                                       \
      COMBINE(Unsigned, (b ^ flip) > (a ^ flip) ? b : a);                                          \
    }                                                                                              \
  }

#define DEFINE_FLOAT_COMBINER(Float)                                                               \
  static void combine_##Float(const Buffer *buffer, const char *copy) {                            \
    __pcc_u128 unchanged = identity(buffer);                                                       \
    char *original = buffer->original;                                                             \
    switch (buffer->combiner) {                                                                    \
    case __pcc_add:                                                                                \
      COMBINE(Float, a + b);                                                                       \
    case __pcc_mul:                                                                                \
      COMBINE(Float, a * b);                                                                       \
    case __pcc_min:                                                                                \
      COMBINE(Float, __builtin_isnan(a) || __builtin_isless(b, a) ? b : a);                        \
    default:                                                                                       \
      COMBINE(Float, __builtin_isnan(a) || __builtin_isgreater(b, a) ? b : a);                     \
    }                                                                                              \
  }

DEFINE_INTEGER_COMBINER(8)
DEFINE_INTEGER_COMBINER(16)
DEFINE_INTEGER_COMBINER(32)
DEFINE_INTEGER_COMBINER(64)
DEFINE_INTEGER_COMBINER(128)
DEFINE_FLOAT_COMBINER(float)
DEFINE_FLOAT_COMBINER(double)

// A histogram's empty cells come in no order that a branch predicts, but masked stores skip them.
#define DEFINE_MASKED_ADDER(bits)                                                                  \
  __attribute__((target("avx2"))) static void add_##bits(const Buffer *buffer, const char *copy) { \
    __pcc_u##bits##_anywhere *totals = (__pcc_u##bits##_anywhere *)buffer->original;               \
    const __pcc_u##bits##_anywhere *parts = (const __pcc_u##bits##_anywhere *)copy;                \
    for (size_t i = 0, count = buffer->size / sizeof *parts; i < count; ++i)                       \
      if (parts[i])                                                                                \
        totals[i] += parts[i];                                                                     \
  }

DEFINE_MASKED_ADDER(32)
DEFINE_MASKED_ADDER(64)

static bool has_masked_adder(const Buffer *buffer) {
  return buffer->kind != __pcc_float && buffer->combiner == __pcc_add &&
         (buffer->cell_size == 4 || buffer->cell_size == 8) && __pcc_has_avx2();
}

static void combine(const Buffer *buffer, const char *copy) {
  static void (*const integers[])(const Buffer *, const char *) = {
      combine_8, combine_16, combine_32, combine_64, combine_128};
  if (has_masked_adder(buffer))
    (buffer->cell_size == 4 ? add_32 : add_64)(buffer, copy);
  else if (buffer->kind != __pcc_float)
    integers[__builtin_ctz(buffer->cell_size)](buffer, copy);
  else if (buffer->cell_size == sizeof(float))
    combine_float(buffer, copy);
  else
    combine_double(buffer, copy);
}

void __pcc_combine_buffers(const __pcc_region *region) {
  for (int i = 0; !region->is_sampling && i < region->buffer_count; ++i) {
    const Buffer *buffer = &region->buffers[i];
    for (int64_t number = 0; number < buffer->copy_count; ++number)
      if (buffer->started[number])
        combine(buffer, buffer->copies + number * buffer->stride);
  }
}

void __pcc_free_buffers(__pcc_region *region) {
  for (int i = 0; i < region->buffer_count; ++i)
    __pcc_free(region->buffers[i].allocation);
  __pcc_free(region->buffers);
}
