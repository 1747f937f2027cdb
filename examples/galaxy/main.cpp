// Lets a galaxy turn, and prints the light that a camera gathers meanwhile.
#include "stars.h"

#include <cstdio>
#include <ctime>

constexpr int size = 96, frames = 30;

int main() {
  Galaxy galaxy(1200);
  std::vector<double> image(size * size);
  std::clock_t exposure = 0;
  for (int frame = 0; frame < frames; ++frame) {
    galaxy.step(0.01);
    for (int i = 0; i < size * size; ++i) {
      std::clock_t start = std::clock();
      image[i] += galaxy.brightness(i % size * 3.0 / size - 1.5, i / size * 3.0 / size - 1.5);
      exposure += std::clock() - start;
    }
  }
  for (double pixel : image)
    std::printf("%a\n", pixel);
  std::fprintf(stderr, "the camera took %.2f s\n", double(exposure) / CLOCKS_PER_SEC);
}
