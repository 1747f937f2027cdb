// The nests on which the sizes of tiles and the thresholds for restructuring are fitted.
// Usage: nests KERNEL SIDE ROUNDS. It prints a hash, and the kernel's seconds on standard error.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KERNEL(name) static void name(int n, double a[n][n], double b[n][n], double c[n][n])

KERNEL(product) {
  for (int row = 0; row < n; row++)
    for (int column = 0; column < n; column++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[row][k] * b[k][column];
      c[row][column] = sum;
    }
}

KERNEL(distances) {
  for (int p = 0; p < n; p++)
    for (int q = 0; q < p; q++)
      for (int axis = 0; axis < n; axis++)
        c[p][q] += (a[p][axis] - a[q][axis]) * (a[p][axis] - a[q][axis]);
}

KERNEL(elimination) {
  for (int pivot = 0; pivot < n; pivot++)
    for (int row = pivot + 1; row < n; row++) {
      c[row][pivot] /= c[pivot][pivot] + n;
      for (int column = pivot + 1; column < n; column++)
        c[row][column] -= c[row][pivot] * c[pivot][column];
    }
}

KERNEL(relaxation) {
  for (int sweep = 0; sweep < 40; sweep++)
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++)
        c[y][x] += 0.4 * (c[y - 1][x] + c[y][x - 1] + c[y][x + 1] + c[y + 1][x] - 4 * c[y][x]);
}

KERNEL(waves) {
  for (int step = 0; step < 100; step++) {
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++)
        b[y][x] += 0.1 * (c[y - 1][x] + c[y + 1][x] + c[y][x - 1] + c[y][x + 1] - 4 * c[y][x]);
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++)
        c[y][x] += 0.1 * b[y][x];
  }
}

KERNEL(cube) {
  int side = 1;
  while ((side + 1) * (side + 1) * (side + 1) <= n * n)
    side++;
  double (*u)[side][side] = (void *)c, (*flux)[side][side] = (void *)b;
  for (int step = 0; step < 100; step++) {
    for (int z = 1; z < side - 1; z++)
      for (int y = 1; y < side - 1; y++)
        for (int x = 1; x < side - 1; x++)
          flux[z][y][x] = u[z - 1][y][x] + u[z + 1][y][x] + u[z][y - 1][x] + u[z][y + 1][x] +
                          u[z][y][x - 1] + u[z][y][x + 1];
    for (int z = 1; z < side - 1; z++)
      for (int y = 1; y < side - 1; y++)
        for (int x = 1; x < side - 1; x++)
          u[z][y][x] = 0.4 * u[z][y][x] + 0.1 * flux[z][y][x];
  }
}

KERNEL(warping) {
  for (int i = 1; i < n; i++)
    for (int j = 1; j < n; j++)
      c[i][j] = a[i][j] + (c[i - 1][j] < c[i][j - 1] ? c[i - 1][j] : c[i][j - 1]);
}

KERNEL(bottlenecks) {
  for (int via = 0; via < n; via++)
    for (int from = 0; from < n; from++)
      for (int to = 0; to < n; to++) {
        double width = c[from][via] < c[via][to] ? c[from][via] : c[via][to];
        c[from][to] = width > c[from][to] ? width : c[from][to];
      }
}

KERNEL(row_filters) {
  for (int y = 0; y < n; y++) {
    double state = 0;
    for (int x = 0; x < n; x++) {
      state = (a[y][x] + state) / (2 + b[y][x]);
      c[y][x] = state;
    }
  }
}

KERNEL(row_sums) {
  double *sums = c[0];
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++)
      sums[y] += a[y][x] * b[0][x];
}

KERNEL(column_sums) {
  for (int x = 0; x < n; x++) {
    double sum = 0;
    for (int y = 0; y < n; y++)
      sum += a[y][x] * a[y][x];
    c[0][x] = sum;
  }
}

KERNEL(transpose) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++)
      c[y][x] = a[x][y];
}

KERNEL(chain) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++)
      b[y][x] = 2 * a[y][x] + 1;
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++)
      c[y][x] = a[y][x] * b[y][x];
}

#define NAMED(name) {#name, name}
static const struct {
  const char *name;
  void (*run)(int n, double (*)[n], double (*)[n], double (*)[n]);
} kernels[] = {NAMED(product),    NAMED(distances),   NAMED(elimination), NAMED(relaxation),
               NAMED(waves),      NAMED(cube),        NAMED(warping),     NAMED(row_filters),
               NAMED(row_sums),   NAMED(column_sums), NAMED(transpose),   NAMED(chain),
               NAMED(bottlenecks)};

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int count, char **words) {
  size_t known = sizeof kernels / sizeof *kernels, chosen = 0;
  while (count == 4 && chosen < known && strcmp(words[1], kernels[chosen].name) != 0)
    chosen++;
  int n = count == 4 ? (int)strtol(words[2], NULL, 10) : 0;
  size_t cells = (size_t)n * n;
  double *data = n > 0 && chosen < known ? malloc(3 * cells * sizeof *data) : NULL;
  if (!data) {
    fputs("usage: nests KERNEL SIDE ROUNDS\n", stderr);
    return 2;
  }
  for (size_t cell = 0; cell < 3 * cells; cell++)
    data[cell] = (double)(cell * 7919 % 1009) / 1009;

  double start = now();
  for (long round = strtol(words[3], NULL, 10); round > 0; round--)
    kernels[chosen].run(n, (void *)data, (void *)(data + cells), (void *)(data + 2 * cells));
  fprintf(stderr, "%f\n", now() - start);

  unsigned long hash = 0, bits;
  for (size_t cell = 0; cell < 3 * cells; cell++) {
    memcpy(&bits, &data[cell], sizeof bits);
    hash = (hash ^ bits ^ hash >> 29) * 1099511628211ul;
  }
  printf("%lx\n", hash);
  free(data);
  return 0;
}
