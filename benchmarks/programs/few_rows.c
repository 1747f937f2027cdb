// Three long rows, which two threads can share evenly only if the nest is collapsed.
#include <math.h>
#include <stdio.h>

enum { PIXELS = 20000, FRAMES = 900 };
static float image[3][PIXELS];

__attribute__((noinline)) void correct(float gamma) {
  for (int channel = 0; channel < 3; channel++)
    for (int pixel = 0; pixel < PIXELS; pixel++)
      image[channel][pixel] = logf(image[channel][pixel] * gamma + channel + pixel % 7 + 1);
}

int main(void) {
  for (int frame = 0; frame < FRAMES; frame++)
    correct(1 + frame % 3 * 0.25f);
  printf("%a\n", image[2][PIXELS - 1]);
}
