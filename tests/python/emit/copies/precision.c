// A pragma overrules `-ffp-eval-method` in a nest too.
#include <stdio.h>
#pragma clang fp eval_method(source)

#define M 40
static float grid[M][M];

int main(int count, char **words) {
  float k = count * 1.1f;
  for (int j = 0; j < M; j++) // threaded
    for (int i = 1; i < M; i++)
      grid[i][j] = grid[i - 1][j] * k + k / 3 * j;
  for (int j = 0; j < M; j++)
    printf("%a\n", grid[M - 1][j]);
}
