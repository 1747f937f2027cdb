// Sorts with many ties, which must stay in the order that the library leaves them in.
#include <algorithm>
#include <array>
#include <cstdio>
#include <numeric>
#include <vector>

struct Point {
  double x, y;
  int id;
};

thread_local int bias;

static unsigned draw() {
  static unsigned state = 1;
  return (state = state * 1664525u + 1013904223u) >> 22;
}

static bool is_nearer(const Point &a, const Point &b) { return a.x + a.y < b.x + b.y; }

int main() {
  std::vector<Point> points(600000);
  int count = 0;
  for (Point &each : points)
    each = {1.0 * draw(), 1.0 * draw(), count++};
  std::vector<int> order(points.size());
  std::iota(order.begin(), order.end(), 0);

  auto is_left = [&](int a, int b) { return points[a].x < points[b].x; };
  std::sort(order.begin(), order.end(), is_left);     // expect: parallel
  std::sort(points.begin(), points.end(), is_nearer); // expect: parallel
#pragma pcc serial
  std::sort(order.begin(), order.begin() + 1000); // expect: serial

  // Lambdas that differ only in their numbers.
  auto start = order.begin(), end = start + 50000;
#pragma pcc serial
  std::sort(start, end, [](int a, int b) { return a % 7 < b % 7; }); // expect: serial
  std::sort(start, end, [](int a, int b) { return a % 9 < b % 9; }); // expect: parallel
  std::sort(start, end, [](int a, int b) {                           // expect: serial
    return a % 11 < b % 11 + bias;
  });

  std::vector<std::array<int, 16>> rows(100);
  std::sort(rows.begin(), rows.end()); // expect: serial

  unsigned long digest = 0;
  for (size_t at = 0; at < points.size(); at++)
    digest = (digest * 31 + order[at]) * 31 + points[at].id;
  std::printf("%lx\n", digest);
}
