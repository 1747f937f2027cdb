// A type that a loop defines is one type, whether the loop runs on threads or not.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <typeinfo>

constexpr int N = 1000;
static int out[N];
static const void *seen[N];
extern const struct Incomplete declared_only;

template <class F> int remember(F f, int i) {
  static int before[N];
  return before[i] += f(i);
}
template <class T> struct Store {
  static inline int cells[N];
  static constexpr char tag = 0;
};
template <class T> int cells_of[N];
template <auto Value> int by_value[N];
template <class F> int wrapped(F f, int i) {
  return remember([f](int k) { return f(k) + 1; }, i);
}
template <class T> struct Host {
  template <class U> struct Member {};
  friend int befriended(Host, int i) {
    static int calls[N];
    return ++calls[i];
  }
};
template <template <class> class T> int by_template[N];
template <class T> void marker() {}
template <class F> int with_table(F f, int i) {
  static const int table[] = {3, 1, 4, 1};
  return f(i) + table[i & 3];
}

// With one trip a loop runs as written, and with more its copy runs.
void states(int n) {
  for (int i = 0; i < n; i++) // serial: type-identity
    out[i] += remember([](int k) { return k + 1; }, i);
  for (int i = 0; i < n; i++) // serial: type-identity
    out[i] += wrapped([](int k) { return k + 2; }, i);
  for (int i = 0; i < n; i++) { // serial: type-identity
    struct Key {};
    out[i] += ++Store<Key *>::cells[i];
  }
  for (int i = 0; i < n; i++) { // serial: type-identity
    enum Key { first };
    out[i] += ++by_value<first>[i];
  }
  for (int i = 0; i < n; i++) { // serial: type-identity
    using Key = decltype([] {});
    out[i] += ++cells_of<Key>[i];
  }
  for (int i = 0; i < n; i++) // serial: type-identity
    out[i] += ++cells_of<struct Undefined>[i];
  for (int i = 0; i < n; i++) { // serial: type-identity
    struct Key {};
    out[i] += befriended(Host<Key>(), i);
  }
  for (int i = 0; i < n; i++) { // serial: type-identity
    struct Key {};
    out[i] += ++by_template<Host<Key>::Member>[i];
  }
  for (int i = 0; i < n; i++) { // serial: static-in-loop
    static constexpr int key = 0;
    out[i] += ++by_value<&key>[i];
  }
  for (int i = 0; i < n; i++) { // serial: static-in-loop
    static const struct {
      mutable int calls[N];
    } state{};
    out[i] += ++state.calls[i];
  }
}

void tags(int n) {
  for (int i = 0; i < n; i++) { // serial: type-identity
    struct Key {};
    seen[i] = &Store<Key>::tag;
  }
}

void functions(int n) {
  for (int i = 0; i < n; i++) { // serial: type-identity
    struct Key {};
    seen[i] = (void *)marker<Key>;
  }
}

void conversions(int n) {
  for (int i = 0; i < n; i++) // serial: type-identity
    seen[i] = (void *)+[] { return 1; };
}

void infos(int n) {
  for (int i = 0; i < n; i++) { // serial: type-identity
    struct Key {};
    seen[i] = &typeid(Key);
  }
}

void later_name(int n) {
  for (int i = 0; i < n; i++) // serial: type-identity
    out[i] += [](int k) { return k; }(i);
  auto later = [] {};
  std::puts(typeid(later).name());
}

inline void shared(int n) {
  for (int i = 0; i < n; i++) { // serial: local-type
    enum { step = 3 };
    out[i] += step;
  }
  for (int i = 0; i < n; i++) { // serial: local-type
    using Twice = decltype([](int k) { return 2 * k; });
    out[i] += Twice()(i);
  }
}

void harmless(int n) {
  auto before = [](int k) { return k + 5; };
  for (int i = 0; i < n; i++) // threaded
    out[i] += remember(before, i);
  for (int i = 0; i < n; i++) // threaded
    out[i] += with_table([](int k) { return k * 7; }, i);
  for (int i = 0; i < n; i++) // threaded
    out[i] = std::max(out[i], 3 * i, [](auto a, auto b) { return a % 8 < b % 8; });
  std::function<void()> around = [n] {
    for (int i = 0; i < n; i++) // threaded
      out[i] += [](int k) { return k * 9; }(i);
  };
  around();
}

int main() {
  for (auto run : {states, tags, functions, conversions, infos, later_name, shared, harmless}) {
    run(1);
    const void *first = seen[0];
    run(N);
    std::printf("%d %d %d\n", out[0], out[N - 1], first == seen[0]);
  }
}
