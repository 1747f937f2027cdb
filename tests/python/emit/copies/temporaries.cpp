// From C++23 on, every temporary of a range lives as long as the loop.
#include <cstdio>

static int out[1000], alive;

struct Token {
  Token() { alive++; }
  ~Token() { alive--; }
};

struct Range {
  int *begin(this const Range &) { return out; }
  int *end(this const Range &) { return out + 1000; }
};

struct Owner : Range {
  Token token;
};

Range by_default(const Token & = Token()) { return {}; }
Owner &&passed_on(Owner &&owner) { return static_cast<Owner &&>(owner); }

int main() {
  for (int &x : by_default()) // serial: loop-form
    x += alive;
  for (int &x : passed_on(Owner())) // serial: loop-form
    x += 10 * alive;
  for (int &x : Owner()) // threaded
    x += 100 * alive;
  std::printf("%d %d\n", out[999], alive);
}
