// A guard must read only the rows that the loop does, and cover all that a clamp can reach.
#include <algorithm>
#include <cstdio>
#include <vector>

__attribute__((noinline)) void count(int **next, int **cells, int n, int m) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < m; x++)
      for (int dy = -1; dy < 2; dy++)
        for (int dx = -1; dx < 2; dx++)
          if (y + dy >= 0 && y + dy < n && x + dx >= 0 && x + dx < m)
            next[y][x] = (next[y][x] + cells[y + dy][x + dx]) % 1009;
}

__attribute__((noinline)) void shift(int *out, const int *in, int n, int by) {
  for (int y = 0; y < n; y++) // expect: parallel
    for (int x = 0; x < n; x++)
      out[y * n + x] = 1 + in[std::clamp(y + by, 0, n - 1) * n + std::clamp(x - by, 0, n - 1)];
}

int main() {
  constexpr int n = 300;
  std::vector<int> all(2 * n * n);
  std::vector<int *> rows;
  for (int i = 0; i < 2 * n * n; i++)
    all[i] = i % 977;
  for (int y = 0; y < 2 * n; y++)
    rows.push_back(&all[y * n]);
  for (int apart : {n, n - 1, 1, 0}) {
    count(&rows[0], &rows[apart], n, n);
    shift(rows[apart], rows[0], n, 2);
    shift(rows[0], rows[apart], n, -2);
  }
  count(nullptr, nullptr, 100000, 0);
  unsigned long digest = 0;
  for (int each : all)
    digest = digest * 31 + each;
  std::printf("%lx\n", digest);
}
