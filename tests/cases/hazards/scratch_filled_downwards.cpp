// Scratch space that is stored as two vectors, the upper first, and loaded as one.
#include <cstdio>
#include <vector>

__attribute__((noinline)) void mix(std::vector<unsigned long> &a, std::vector<unsigned long> &b,
                                   int n, int m) {
  auto *grid = reinterpret_cast<unsigned long(*)[8]>(a.data());
  for (unsigned char at = 240; at != static_cast<unsigned char>(240 + n); at++) {
    int i = static_cast<unsigned char>(at - 240);
    unsigned long work[8];
    for (size_t j = 8; j-- > 0;)
      work[j] = b[i + j] * 85 + 57;
    for (unsigned j = 0; j < 8; j++)
      a[i] += work[7 - j] * 31 + 21;
    for (size_t j = 0; j < size_t(m); j++)
      grid[i][j] = (grid[i][j + 1] * 49 + b[n - i]) * 33 + i;
  }
}

int main(int argc, char **) {
  std::vector<unsigned long> a(4000, 3), b(4000);
  for (size_t i = 0; i < b.size(); i++)
    b[i] = i * i;
  mix(a, b, 199 + argc, 5 + argc);
  unsigned long digest = 0;
  for (unsigned long each : a)
    digest = digest * 31 + each;
  std::printf("%lx\n", digest);
}
