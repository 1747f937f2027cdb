// Runs each nest on arrays that lie `GAP` elements apart, and prints a hash of all memory after it:
//
//   nests SIDE [GAP [NAME]]
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NEST(name) __attribute__((noinline)) void name(int n, double *a, double *b, double *c)

NEST(shifted) {
  for (int i = 2; i < n - 1; i++)
    c[i] = 0.3 * a[i - 2] + a[i + 1] * b[i];
}

NEST(product) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum - 0.7 * c[i * n + j];
    }
}

NEST(relax) {
  int steps = n / 2;
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      b[i] = 0.33 * (a[i - 1] + a[i]) + 0.31 * a[i + 1];
    for (int i = 1; i < n - 1; i++)
      a[i] = b[i] / 1.01;
  }
}

NEST(interior) {
  for (int j = 1; j < n - 1; j++)
    for (int i = 1; i < n - 1; i++)
      c[i * n + j] = a[(i - 1) * n + j] - a[i * n + j + 1];
}

NEST(backwards) {
  for (int i = n - 1; i >= 0; i -= 3)
    for (int j = n - 2; j > i; j -= 2)
      c[i * n + j] = a[j] > b[i] ? floor(9 * a[j]) : fabs(b[i]);
}

// The last launch has no iteration.
NEST(eliminate) {
  for (int k = 0; k < n; k++)
    for (int i = k + 1; i < n; i++)
      for (int j = k + 1; j < n; j++)
        c[i * n + j] -= 0.01 * c[i * n + k] * c[k * n + j];
}

NEST(roots) {
  for (int i = 0; i < n; i++)
    c[i] = sqrt(a[i]) > b[i] ? sqrtf((float)fabs(b[i])) / 3.0f : 1e-308 * b[i];
}

// The host learns the factor at run time, but a device's compiler could fold the product.
NEST(known_factors) {
  for (int i = 0; i < n; i++) {
    double factor = 0.1;
    c[i] = factor * 3.3 + a[i];
  }
}

NEST(bytes) {
  unsigned char *to = (unsigned char *)c + 1;
  const short *from = (const short *)a;
  for (int i = 0; i < 3 * n; i++)
    to[2 * i] = (unsigned char)(from[i] / 7 + (from[i + 1] >> 3) % 5);
}

NEST(waves) {
  for (int i = 0; i < n; i++)
    c[i] = sin(a[i]);
}

NEST(masked) {
  for (int i = 0; i < n; i++)
    if (a[i] > 0)
      c[i] = b[i];
}

NEST(running_sum) {
  for (int i = 1; i < n; i++)
    c[i] = c[i - 1] + a[i];
}

NEST(total) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i];
  *c = sum;
}

#define CASE(name) {#name, name}

static const struct {
  const char *name;
  void (*run)(int, double *, double *, double *);
} CASES[] = {CASE(shifted),   CASE(product), CASE(relax),         CASE(interior), CASE(backwards),
             CASE(eliminate), CASE(roots),   CASE(known_factors), CASE(bytes),    CASE(running_sum),
             CASE(waves),     CASE(masked),  CASE(total)};

int main(int count, char **words) {
  int n = atoi(words[1]);
  size_t size = (size_t)n * n + 8, gap = count > 2 && *words[2] ? atoi(words[2]) : size;
  double *data = malloc(3 * size * sizeof *data);
  for (size_t number = 0; number < sizeof CASES / sizeof *CASES; number++) {
    if (count > 3 && strcmp(words[3], CASES[number].name) != 0)
      continue;
    unsigned long hash = 0, bits;
    for (size_t i = 0; i < 3 * size; i++)
      data[i] = (double)((hash = hash * 6364136223846793005 + 1) >> 40) / 16777213 - 0.4;
    errno = 0;
    CASES[number].run(n, data, data + gap, data + 2 * gap);
    int error = errno;
    for (size_t i = 0; i < 3 * size; i++)
      hash = (hash ^ (memcpy(&bits, data + i, 8), bits) ^ hash >> 29) * 31;
    printf("%s %lx %d\n", CASES[number].name, hash, error);
  }
  free(data);
}
