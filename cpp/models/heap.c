// The allocators. A request that fails here stops the stage, and the original loop makes it again.
#include "models.h"

#include <string.h>

static void *obtain_aligned(size_t size, size_t alignment) {
  if (alignment < sizeof(void *) || alignment & (alignment - 1))
    give_up();
  return obtain(size, alignment);
}

static size_t product(size_t count, size_t size) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes))
    give_up();
  return bytes;
}

MODEL(void *, malloc, size_t size) { return obtain(size, MALLOC_ALIGNMENT); }
MODEL(void *, aligned_alloc, size_t alignment, size_t size) {
  return obtain_aligned(size, alignment);
}
MODEL(int, posix_memalign, void **result, size_t alignment, size_t size) {
  *result = obtain_aligned(size, alignment);
  return 0;
}
MODEL(void *, calloc, size_t count, size_t size) {
  return memset(obtain(product(count, size), MALLOC_ALIGNMENT), 0, count * size);
}
MODEL(void, free, void *start) { release(start); }

MODEL(void *, realloc, void *old, size_t size) {
  if (!size)
    give_up();
  void *start = obtain(size, MALLOC_ALIGNMENT);
  if (old) {
    size_t had = __pcc_size_of(0, old);
    memcpy(start, old, had < size ? had : size);
    release(old);
  }
  return start;
}

// `new` and `new[]`: plain, without exceptions, and aligned.
MODEL(void *, _Znwm, size_t size) { return obtain(size, MALLOC_ALIGNMENT); }
MODEL(void *, _Znam, size_t size) { return obtain(size, MALLOC_ALIGNMENT); }
MODEL(void *, _ZnwmRKSt9nothrow_t, size_t size, void *tag) {
  return obtain(size, MALLOC_ALIGNMENT);
}
MODEL(void *, _ZnamRKSt9nothrow_t, size_t size, void *tag) {
  return obtain(size, MALLOC_ALIGNMENT);
}
MODEL(void *, _ZnwmSt11align_val_t, size_t size, size_t alignment) {
  return obtain_aligned(size, alignment);
}
MODEL(void *, _ZnamSt11align_val_t, size_t size, size_t alignment) {
  return obtain_aligned(size, alignment);
}

// `delete` and `delete[]`: plain, sized, aligned, and both.
MODEL(void, _ZdlPv, void *start) { release(start); }
MODEL(void, _ZdaPv, void *start) { release(start); }
MODEL(void, _ZdlPvm, void *start, size_t size) { release(start); }
MODEL(void, _ZdaPvm, void *start, size_t size) { release(start); }
MODEL(void, _ZdlPvSt11align_val_t, void *start, size_t alignment) { release(start); }
MODEL(void, _ZdaPvSt11align_val_t, void *start, size_t alignment) { release(start); }
MODEL(void, _ZdlPvmSt11align_val_t, void *start, size_t size, size_t alignment) { release(start); }
MODEL(void, _ZdaPvmSt11align_val_t, void *start, size_t size, size_t alignment) { release(start); }
