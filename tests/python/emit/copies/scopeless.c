/* In C89 a `for` opens no scope. */
#include <stdio.h>

static int out[1000], i = -1;

int main(void) {
  for (int i = 0; i < 1000; i++) /* serial: loop-form */
    out[i] = i;
  for (int k = 0; k < 1000; k++) /* threaded */
    out[k] += k;
  printf("%d %d\n", i, out[999]);
  return 0;
}
