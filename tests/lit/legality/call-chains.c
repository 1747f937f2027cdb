// A chain of calls is seen through, however long: by inlining it into the loop, or by summaries.
// RUN: %emit_ir %s | %opt -passes='print<loop-legality>' -disable-output | FileCheck %s

// Each of these defines a chain of four times as many functions as the one before it.
#define X1(top, below) static void top(double *a, int i) { STEP; below(a, i); }
#define X4(top, below) X1(top##a, below) X1(top##b, top##a) X1(top##c, top##b) X1(top, top##c)
#define X16(top, below) X4(top##e, below) X4(top##f, top##e) X4(top##g, top##f) X4(top, top##g)
#define X64(top, below) X16(top##h, below) X16(top##j, top##h) X16(top##k, top##j) X16(top, top##k)
#define X256(top, below) X64(top##m, below) X64(top##n, top##m) X64(top##p, top##n) X64(top, top##p)

#define LOOP(name, bottom)                                                                         \
  static void name##_bottom(double *a, int i) { bottom; }                                          \
  X256(name##_top, name##_bottom)                                                                  \
  void name(double *a, int n) {                                                                    \
    for (int i = 0; i < n; i++)                                                                    \
      name##_top(a, i);                                                                            \
  }

int calls;
static const int table[2] = {1, 2};

#define STEP
// CHECK: own_element:{{[0-9]+}}: proved
LOOP(own_element, a[i] = i)
// CHECK: next_element:{{[0-9]+}}: dependent [carried-dependence] a
LOOP(next_element, a[i + 1] = a[i])

// No loop inlines a chain that calls itself.
#undef STEP
#define STEP if (i < 0) AGAIN(a, i + 1)
static void reads_top(double *, int), writes_top(double *, int), spills_top(double *, int);
#define AGAIN reads_top
// CHECK: reads:{{[0-9]+}}: proved
LOOP(reads, if (table[i & 1] > 2) reads_top(a, 0))
#undef AGAIN
#define AGAIN writes_top
// CHECK: writes:{{[0-9]+}}: unknown [{{.*}}] calls
LOOP(writes, calls = i)
#undef AGAIN
#define AGAIN spills_top
// CHECK: spills:{{[0-9]+}}: unknown [{{.*}}] a
LOOP(spills, a[0] = i)
