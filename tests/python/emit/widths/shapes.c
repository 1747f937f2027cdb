// Loops whose threaded copies need a fact from around them. `lanes` marks those that clang
// vectorises, and `proof` those that only the proof makes vectorisable.
#include <stdlib.h>

void use(void *);

void strides(int n, float k, float *x, int from, float *y, int to) {
  for (int i = 0; i < n; i++) // lanes
    y[i * to] += k * x[i * from];
}

void inner_stride(int rows, int n, int stride, float *a) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < n; j++) // lanes
      a[i * 4096 + j * stride] /= 3;
}

// The pragma stands in for a proof, so the copy has only what clang knows.
void allocations(int n, const int *near) {
  float *a = calloc(n * n, 4), *b = calloc(n * n, 4);
  use(a), use(b);
#pragma pcc independent
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) // lanes
      b[i * n + j] = a[near[j]] / (a[i * n + j] + 3) / (a[j] + 5);
  use(b);
}

struct image {
  int width, height;
  unsigned char *in, *out;
};

void members(struct image *p) {
  for (int y = 0; y < p->height; y++)
    for (int x = 0; x < p->width; x++) // proof
      p->out[y * p->width + x] = p->in[y * p->width + x] / 3 + 7;
}

int width, height, *cells;
float *source;

void globals(void) {
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++) // proof
      cells[y * width + x] += source[x];
}

void scratch(int rows, int n, float *a, const float *b) {
  float t[3];
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < n; j++) { // lanes
      for (int k = 0; k < 3; k++)
        t[k] = b[i * n + j] + k;
      a[i * n + j] = t[0] * t[1] / t[2];
    }
}

void elimination(double **a, int n) {
  for (int k = 0; k < n; k++) {
    use(a);
    for (int i = k + 1; i < n; i++) {
      a[i][k] /= a[k][k];
      for (int j = k + 1; j < n; j++) // lanes
        a[i][j] -= a[i][k] * a[k][j];
    }
  }
}
