// With -ftrapv, a bound that the program never computes must not be computed for it.
#include <stdio.h>

static int a[40 * 40];

__attribute__((noinline)) static void sweep(int n, int large) {
  for (int j = 0; j < n; j++) // in order
    for (int i = 1; i < (large + 1) >> 1; i++)
      a[i * 40 + j] += a[(i - 1) * 40 + j] + 1;
}

int main(int count, char **words) {
  sweep(count - 1, 0x7FFFFFFE + count);
  sweep(39 + count, 79);
  printf("%d\n", a[1599]);
}
