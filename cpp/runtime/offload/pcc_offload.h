/* What offloaded nests call on the host. It follows pcc_nest.h, and keeps to the same rules. */
#ifndef __PCC_OFFLOAD_H
#define __PCC_OFFLOAD_H

#include "pcc_nest.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A file's kernels: the image of a shared library, which is loaded when a nest first wants it. */
typedef struct {
  const __pcc_byte *__image;
  __pcc_i64 __size, __unusable;
  void *__handle;
} __pcc_kernels;

typedef struct {
  __pcc_pointer __start;
  __pcc_i64 __size;
} __pcc_bytes;

typedef struct {
  __pcc_bytes *__items;
  __pcc_i64 __count, __room;
} __pcc_pieces;

/* What travels, of the arrays that have gaps. `__spare` is how many more pieces would still pay,
   and is negative once the trip is off. */
typedef struct {
  __pcc_pieces __sent, __fetched;
  __pcc_i64 __spare;
} __pcc_transfers;

enum { __pcc_stayed, __pcc_ran, __pcc_ran_negative_root };

#pragma GCC visibility push(hidden)

/* Whether a device is worth asking for. `__spans` are the stretches to be mapped. */
__attribute__((__nothrow__)) int __pcc_may_offload(const __pcc_kernels *,
                                                   const __pcc_bytes *__spans, int __count);

/* Adds the bytes from `__start` up to `__end`. `__joins` if they may extend the last piece. */
__attribute__((__nothrow__)) void __pcc_pack(__pcc_transfers *, __pcc_pieces *,
                                             __pcc_pointer __start, __pcc_pointer __end,
                                             int __joins);

/* Runs the library's function of that name if there is a device, and frees the transfers. */
__attribute__((__nothrow__)) int __pcc_offload(__pcc_kernels *, const __pcc_byte *__name,
                                               void *__inputs, const __pcc_bytes *__spans,
                                               __pcc_transfers *);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
