int printf(const char *, ...);
static double cells[2000000];

int main(void) {
#pragma omp parallel for
  for (int i = 0; i < 2000000; i++)
    cells[i] = 1.0 / (i % 7 + 1);
  for (int i = 1; i < 100; i++)
    cells[i] += cells[i - 1];
  printf("%a\n", cells[99]);
}
