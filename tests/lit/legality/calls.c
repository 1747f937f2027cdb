// A call is safe only if everything that it does can be seen.
// RUN: %emit_ir %s | %opt -passes='print<loop-legality>' -disable-output | FileCheck %s

#include <assert.h>
#include <math.h>

static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
static int calls;
static int counted(int n) { return n < 2 ? calls++ : counted(n - 1) + counted(n - 2); }
static void set(double *cell, double value) { *cell = value; }
double elsewhere(double);
__attribute__((const)) double declared_const(double);
__attribute__((weak)) double replaceable(double x) { return x; }
_Thread_local double mine;

#define LOOP(name, statement)                                                                      \
  void name(double *a, int n) {                                                                    \
    for (int i = 0; i < n; i++)                                                                    \
      statement;                                                                                   \
  }

// CHECK: math:{{[0-9]+}}: proved
LOOP(math, a[i] = pow(sin(i), 1.5))
// CHECK: asserted:{{[0-9]+}}: proved
LOOP(asserted, (assert(a[i] > 0), a[i] = 1))
// CHECK: through_argument:{{[0-9]+}}: proved
LOOP(through_argument, set(a + i, i))
// CHECK: same_argument:{{[0-9]+}}: dependent [carried-dependence] a
LOOP(same_argument, set(a, a[i]))
// CHECK: recursive:{{[0-9]+}}: proved
LOOP(recursive, a[i] = fibonacci(i))
// CHECK: recursive_with_state:{{[0-9]+}}: unknown [{{.*}}] calls
LOOP(recursive_with_state, a[i] = counted(i))
// CHECK: unseen:{{[0-9]+}}: unknown [unknown-call] elsewhere
LOOP(unseen, a[i] = elsewhere(i))
// CHECK: sets_a_global:{{[0-9]+}}: unknown [unknown-call] lgamma
LOOP(sets_a_global, a[i] = lgamma(i))
// CHECK: attribute:{{[0-9]+}}: unknown [attribute-only-call] declared_const
LOOP(attribute, a[i] = declared_const(i))
// CHECK: weak:{{[0-9]+}}: unknown [unknown-call] replaceable
LOOP(weak, a[i] = replaceable(i))
// CHECK: per_thread:{{[0-9]+}}: unknown [thread-local] mine
LOOP(per_thread, a[i] = mine)
// CHECK: assembly:{{[0-9]+}}: unknown [inline-asm]
LOOP(assembly, __asm__ volatile("" ::: "memory"))
