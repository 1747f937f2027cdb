// Runs each nest at each size, with its arrays apart and overlapping, and hashes all memory.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDEST = 208, ARRAYS = 6, BYTES = WIDEST * WIDEST * 24, LAYOUTS = 4 };
typedef struct {
  int number;
  void (*nest)(int, int, int, char **, double);
  void (*fill)(char *, size_t);
} Case;

static char *memory;
static unsigned long hash, state;

static unsigned next(void) { return (state = state * 6364136223846793005ul + 1) >> 33; }
static void note(double value) {
  hash = hash * 31 + (value == value ? lround(sin(value) * 1e9) : 1);
}

// The sign of a NaN is not promised, so it is hashed as zero.
#define FILL(T, VALUE)                                                                             \
  static T larger_##T(T a, T b) { return a > b ? a : b; }                                          \
  static T *cell_##T(T *cells, int stride, long r, long c) { return cells + r * stride + c; }      \
  static void fill_##T(char *bytes, size_t count) {                                                \
    for (T *cell = (T *)bytes; cell < (T *)(bytes + count); ++cell) {                              \
      unsigned long bits = 0;                                                                      \
      if (*cell == *cell)                                                                          \
        memcpy(&bits, cell, sizeof *cell);                                                         \
      hash = (hash ^ bits ^ hash >> 29) * 1099511628211ul;                                         \
      *cell = VALUE;                                                                               \
    }                                                                                              \
  }
FILL(double, next() / 1e10 - 0.1)
FILL(float, next() / 1e10f - 0.1f)
FILL(unsigned, next())

// Some tables list one row twice.
static int repeats_rows;
static char **rows(char *first, size_t bytes) {
  static char *tables[4][WIDEST];
  static int used;
  char **table = tables[used++ % 4];
  for (int row = 0; row < WIDEST; ++row)
    table[row] = first + (repeats_rows && row == 9 ? 6 : row) * bytes;
  return table;
}

#ifdef __cplusplus
#include <vector>
template <class T> struct Rows {
  Rows(char *at, int side) : at((T *)at), side(side) {
    for (int row = 0; row < side; ++row)
      rows.emplace_back(this->at + row * side, this->at + (row + 1) * side);
  }
  ~Rows() {
    for (int row = 0; row < side; ++row)
      memcpy(at + row * side, rows[row].data(), side * sizeof(T));
  }
  T *at;
  int side;
  std::vector<std::vector<T>> rows;
};

template <class T> class View {
  T *cells;
  long stride;

public:
  View(char *at, int stride) : cells((T *)at), stride(stride) {}
  T *operator[](long row) const { return &cells[row * stride]; }
  T &operator()(long row, long column) { return (*this)[row][column]; }
};
#endif

static void run_once(const Case *one, int n, int layout) {
  size_t used = (size_t)(n + 10) * WIDEST * 24; // room for a stack of three
  char *at[ARRAYS];
  for (int array = 0; array < ARRAYS; ++array)
    at[array] = memory + array * used;
  if (layout == 2)
    at[next() % 5] = at[next() % 5] + next() % 3 * 16;
  repeats_rows = layout == 3;
  one->fill(memory, ARRAYS * used);
  // With the short stride, each row runs into the next.
  one->nest(n, layout == 1 ? n - n / 3 : n, layout == 3 ? n / 2 + 4 : n + 10, at, 0.3);
  one->fill(memory, ARRAYS * used);
}

static int run(const Case *const *cases, int count, char **sizes) {
  memory = (char *)malloc(ARRAYS * BYTES);
  for (; *cases; ++cases) {
    memset(memory, 0, ARRAYS * BYTES);
    hash = 0;
    state = (*cases)->number;
    for (int size = 0; size < count; ++size)
      for (int layout = 0; layout < LAYOUTS; ++layout)
        run_once(*cases, atoi(sizes[size]), layout);
    printf("%d %lx\n", (*cases)->number, hash);
  }
  free(memory);
  return 0;
}
