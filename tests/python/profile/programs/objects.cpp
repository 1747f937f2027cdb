#include <cstdio>
#include <list>
#include <memory>
#include <vector>

struct Shape {
  virtual ~Shape() = default;
  virtual void grow() { ++size; }
  long size = 0;
};
struct Pair { long first, second, third; };
static Pair make(long i) { return {i, i, i}; }
static long first(const Pair &pair) { return pair.first; }
static void fail_at_three(std::vector<long> &cells) {
  for (long &cell : cells)
    if (++cell == 4) throw cell;
}

int main() {
  constexpr int N = 30;
  std::vector<long> out(N);
  std::list<Shape> shapes;
  for (int i = 0; i < N; ++i) shapes.emplace_back(); // @push_back
  std::vector<Shape *> all;
  for (Shape &shape : shapes) all.push_back(&shape);
  for (int i = 0; i < N; ++i) all[i]->grow(); // @virtual
  for (int i = 0; i < N; ++i) out[i] = first(make(i)); // @temporaries
  for (int i = 0; i < N; ++i) { // @new_and_delete
    std::vector<long> scratch(10, i);
    out[i] = scratch[9] + *std::make_unique<long>(i) - i;
  }
  for (int i = 0; i < 2; ++i) // @throws
    try { fail_at_three(out); } catch (long) {}
  for (int i = 1; i < N; ++i) out[i] += out[i - 1]; // @after_exception
  std::printf("%ld\n", out.back());
}
