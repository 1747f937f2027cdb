// Conversions and temporaries in a condition or an increment run as often as they did.
#include <cstdio>

constexpr int N = 1000;
static int out[N + 1];

struct Explicit {
  int left;
  explicit operator bool() { return left-- > 0; }
};

struct ByInteger {
  int left;
  operator int() { return left-- > 0; }
};

struct Test {
  int &at;
  explicit operator bool() const { return ++at < N; }
};

struct Step {
  int &at;
  ~Step() { ++at; }
};

static void show(int last) {
  unsigned hash = last;
  for (int value : out)
    hash = hash * 31 + value;
  std::printf("%d %u\n", last, hash);
}

template <class Cursor> void count_down() {
  Cursor cursor{N};
  for (; cursor;) // threaded
    out[cursor.left] += cursor.left * 3;
  show(cursor.left);
}

int main() {
  count_down<Explicit>();
  count_down<ByInteger>();

  Explicit cursor{N};
  while ((void)0, cursor) // threaded
    out[cursor.left] += 7;
  show(cursor.left);

  int i = -1;
  while (Test{i})
    out[i] += i;
  show(i);

  for (i = 0; i < N; Step{i})
    out[i] += 5 * i;
  show(i);
}
