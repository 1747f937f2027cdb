// A lambda that clang calls while compiling stays constexpr. Any other gets its threads.
#include <cstdio>
#include <functional>

struct Table {
  int cells[100];
};
extern Table direct, generic, invoked, pointed, constructed;
volatile int which = 77;
int early[] = {direct.cells[which], generic.cells[which], invoked.cells[which],
               pointed.cells[which], constructed.cells[which]};

static const auto plain = [](int seed) {
  Table t{};
  for (int i = 0; i < 100; i++) // serial: constexpr-function
    t.cells[i] = i * seed;
  return t;
};
Table direct = plain(1);

Table generic = [](auto seed) {
  Table t{};
  for (int i = 0; i < 100; i++) // serial: constexpr-function
    t.cells[i] = i * seed;
  return t;
}(2);

Table invoked = std::invoke([] {
  Table t{};
  for (int i = 0; i < 100; i++) // serial: constexpr-function
    t.cells[i] = i * 3;
  return t;
});

constexpr Table (*pointer)() = [] {
  Table t{};
  for (int i = 0; i < 100; i++) // serial: constexpr-function
    t.cells[i] = i * 4;
  return t;
};
Table pointed = pointer();

struct Maker {
  Table table = [] {
    Table t{};
    for (int i = 0; i < 100; i++) // serial: constexpr-function
      t.cells[i] = i * 5;
    return t;
  }();
};
Table constructed = Maker().table;

template <int Value> int argument() { return Value; }

int main() {
  auto sum = [](int n) {
    int total = 0;
    for (int i = 0; i < n; i++) // serial: constexpr-function
      total += i;
    return total;
  };
  auto when = [](int n) {
    int total = 0;
    for (int i = 0; i < n; i++) // serial: constexpr-function
      total += i;
    return __builtin_is_constant_evaluated() ? total : -total;
  };
  const int known = when(10);
  auto declared = [](int *to, int n) constexpr {
    for (int i = 0; i < n; i++) // serial: constexpr-function
      to[i] += i;
  };
  auto late = [](int *to, int n) {
    for (int i = 0; i < n; i++) // threaded
      to[i] += i;
  };
  static_assert(!noexcept(late(nullptr, 0)));
  declared(direct.cells, 100);
  std::invoke(late, direct.cells, 100);
  std::printf("%d %d %d %d\n", argument<sum(10)>(), sum(which), known, direct.cells[99]);
  for (int value : early)
    std::printf("%d\n", value);
}
