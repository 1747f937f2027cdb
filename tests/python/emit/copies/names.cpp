// Generated code reaches the variables that the loop does.
#include <cstdio>

constexpr int N = 1000;
static int cells[N + 1], spare[N + 1];
int *from = spare, last;

namespace inner {
int *from = cells;
}

void show() {
  unsigned hash = last;
  for (int value : cells)
    hash = hash * 31 + value;
  std::printf("%u\n", hash);
}

// The guard must see that the imported pointer overlaps, and not look at the outer one.
void imported(int *to) {
  for (int i = 0; i < N; i++) { // threaded
    using inner::from;
    to[i + 1] = from[i] + 1;
  }
}

void imported_namespace(int *to) {
  int *first = to;
  for (int i = 0; i < N; i++) { // threaded
    using namespace inner;
    to[i] += i + (first == to);
  }
}

void unrelated_import() {
  for (int i = 0; i < N; i++) { // threaded
    using std::printf;
    last = i * 2;
    cells[i] += last;
  }
}

void in_local_class() {
  for (int i = 0; i < N; i++) {
    struct Reader {
      static int get() { return last; }
    };
    last = i * 3;
    cells[i] += Reader::get();
  }
}

void function_names() {
  for (int i = 0; i < N; i++) // threaded
    cells[i] += __func__[i % 8] + __builtin_FUNCTION()[i % 8] + sizeof __PRETTY_FUNCTION__;
}

template <char Name> struct Loud {
  int value;
  Loud(int value) : value(value) {}
  Loud(const Loud &other) : value(other.value) { std::putchar(Name); }
};

static void capture_order() {
  Loud<'a'> a(N);
  Loud<'b'> b(1);
  Loud<'c'> c(3);
  [=](int *to) {
    for (int i = 0; i < N; i++) // threaded
      to[i * b.value] += a.value + c.value;
  }(cells);
}

template <class T> constexpr int rank = 1;
template <class T> constexpr int rank<const T &> = 2;
template <class T> constexpr int rank<T &&> = 3;

static void type_of_capture(int x) {
  [=] {
    for (int i = 0; i < N; i++) // serial: captured-variable
      cells[i] += rank<decltype((x))>;
    for (int i = 0; i < N; i++) // threaded
      cells[i] += rank<decltype(x)> + x;
  }();
}

int constness(int &) { return 1; }
int constness(const int &) { return 2; }

static void copy_of_capture(int x) {
  [=] {
    for (int i = 0; i < N; i++) // serial: captured-variable
      cells[i] += [=]() mutable { return constness(x); }();
  }();
}

// A private copy cannot stand in for a variable that the loop also reaches without its name.
int current;
int given(int value = current) { return value; }
struct Defaults {
  int value = current;
};
struct Nested {
  int value = given();
};

void unnamed_uses() {
  for (int i = 0; i < N; i++) // serial: no-private-copy
    current = i, cells[i] += Defaults{}.value;
  for (int i = 0; i < N; i++) // serial: no-private-copy
    current = i, cells[i] += Nested{}.value;
  for (int i = 0; i < N; i++) { // serial: no-private-copy
    current = i;
    Defaults rest[2] = {{1}};
    cells[i] += rest[1].value;
  }
  for (int i = 0; i < N; i++) { // serial: no-private-copy
    constexpr int *cell = &current;
    current = i, cells[i] += *cell;
  }
  int *const first = &current, *const second = first;
  for (int i = 0; i < N; i++) // serial: no-private-copy
    current = i, cells[i] += *second;
}

struct Scratch {
  int cells[8];
};

void type_of_reference(Scratch &&work) {
  for (int i = 0; i < N; i++) { // serial: no-private-copy
    for (int k = 0; k < 8; k++)
      work.cells[k] = i + k;
    cells[i] += work.cells[i & 7] + rank<decltype(work)>;
  }
}

struct Overloads {
  int get() { return 1; }
  int get() const { return 2; }
  void run() {
    [*this] {
      for (int i = 0; i < N; i++) // serial: captured-variable
        cells[i] += get();
    }();
    [this] {
      for (int i = 0; i < N; i++) // threaded
        cells[i] += get();
    }();
  }
};

int main() {
  type_of_capture(1), show();
  copy_of_capture(1), show();
  unnamed_uses(), show();
  type_of_reference({}), show();
  Overloads().run(), show();
  imported(cells), show();
  imported_namespace(cells), show();
  unrelated_import(), show();
  in_local_class(), show();
  function_names(), show();
  capture_order(), show();
}
