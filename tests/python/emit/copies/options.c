// The macros and pragmas of `-D` and `-include` do not reach the code of a restructured nest.
#pragma STDC FP_CONTRACT DEFAULT
int printf(const char *, ...);

#define M 40
static double grid[M][M];

int main(void) {
  for (int j = 0; j < M; j++) // restructured
    for (int i = 1; i < M; i++)
      grid[i][j] = grid[i - 1][j] * 0.3 + 0.1f * j;
  for (int j = 0; j < M; j++)
    printf("%a %a\n", grid[M / 2][j], grid[M - 1][j]);
}
