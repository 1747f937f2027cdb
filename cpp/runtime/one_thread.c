// Stands in for libomp, which has no static form, in a statically linked program. It has only the
// calls that regions make, and runs them on the calling thread.
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

int omp_get_max_threads(void) { return 1; }
int omp_in_parallel(void) { return 0; }
int kmp_get_blocktime(void) { return 0; }
void kmp_set_blocktime(int milliseconds) {}
int32_t __kmpc_global_thread_num(void *place) { return 0; }
int32_t __kmpc_bound_thread_num(void *place) { return 0; }
int32_t __kmpc_bound_num_threads(void *place) { return 1; }
int __kmpc_pause_resource(int kind) { return 0; }
void __kmpc_push_num_threads(void *place, int32_t thread, int32_t count) {}

// The System V convention puts a large structure where the arguments after the sixth would be, and
// lets a function ignore those that it does not take. analysis/naming.py keeps to this limit.
enum { IN_REGISTERS = 4, ON_STACK = 1020 };
typedef struct {
  void *words[ON_STACK];
} StackArguments;
typedef void Outlined(int32_t *, int32_t *, void *, void *, void *, void *, StackArguments);

void __kmpc_fork_call(void *place, int32_t count, Outlined *outlined, ...) {
  if (count > IN_REGISTERS + ON_STACK)
    abort();
  void *first[IN_REGISTERS] = {0};
  StackArguments rest;
  va_list arguments;
  va_start(arguments, outlined);
  for (int i = 0; i < count; ++i)
    *(i < IN_REGISTERS ? &first[i] : &rest.words[i - IN_REGISTERS]) = va_arg(arguments, void *);
  va_end(arguments);
  int32_t thread = 0, number = 0;
  outlined(&thread, &number, first[0], first[1], first[2], first[3], rest);
}

// The bounds are those of the whole loop already.
void __kmpc_for_static_init_8(void *place, int32_t thread, int32_t schedule, int32_t *is_last,
                              int64_t *lower, int64_t *upper, int64_t *stride, int64_t step,
                              int64_t chunk) {
  *is_last = 1;
  *stride = *upper - *lower + 1;
}

void __kmpc_for_static_fini(void *place, int32_t thread) {}

static _Thread_local int64_t waiting_lower, waiting_upper;

void __kmpc_dispatch_init_8(void *place, int32_t thread, int32_t schedule, int64_t lower,
                            int64_t upper, int64_t step, int64_t chunk) {
  waiting_lower = lower;
  waiting_upper = upper;
}

// Hands out the whole loop at once. A region in its body has used up its own before it returns.
int __kmpc_dispatch_next_8(void *place, int32_t thread, int32_t *is_last, int64_t *lower,
                           int64_t *upper, int64_t *stride) {
  *lower = waiting_lower;
  *upper = waiting_upper;
  *stride = *is_last = 1;
  waiting_lower = waiting_upper + 1;
  return *lower <= *upper;
}

void __kmpc_dispatch_deinit(void *place, int32_t thread) {}
