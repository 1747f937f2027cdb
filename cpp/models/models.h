// A *model* is a body that the stages of an ordered loop hold in place of a library function, so
// that its accesses are tracked like any others. The build turns this folder into bitcode, which
// passes/Ordered/Models.cpp reads. None of it is ever linked into a program as a function.
#ifndef PCC_MODELS_H
#define PCC_MODELS_H

#include "pcc_ordered.h"

#include <stddef.h>

// Starts the definition of a model. The prefix keeps clang from taking it for the real function.
#define MODEL(result, symbol, ...)                                                                 \
  result model_##symbol(__VA_ARGS__) __asm__("pcc.model." #symbol);                                \
  result model_##symbol(__VA_ARGS__)

// A cold path: the original loop runs this iteration.
__attribute__((noreturn)) void give_up(void) __asm__("pcc.give_up");

enum { MALLOC_ALIGNMENT = 16 };

// The pass fills in the arguments that are 0 here.
static inline __attribute__((always_inline)) void *obtain(size_t size, size_t alignment) {
  return __pcc_obtain(0, size, alignment, 0);
}

static inline __attribute__((always_inline)) void release(void *start) {
  __pcc_give_back(0, (__pcc_byte *)start, 0);
}

#endif
