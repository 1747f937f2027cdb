// See shapes.c for the marks.
#include <vector>

float local_vectors(int n, const int *near) {
  std::vector<float> a(n * n, 1), b(n * n);
#pragma pcc independent
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) // lanes
      b[i * n + j] = a[near[j]] / (a[i * n + j] + 3) / (a[j] + 5);
  return b[n];
}

struct Grid {
  int width, height;
  std::vector<unsigned char> in, out;
  void blur();
};

void Grid::blur() {
  for (int i = 0; i < height; i++)
    for (int j = 1; j < width; j++) // proof
      out[i * width + j] = (in[i * width + j] + in[i * width + j - 1]) / 2;
}
