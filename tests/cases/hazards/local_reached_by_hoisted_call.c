// The optimiser moves the call in front of the loop, so a pointer from outside leads into a local.
#include <math.h>
#include <stdio.h>
struct vec {
    double v[16];
};
__attribute__((noinline)) static double *at(struct vec *p, int k) { return p->v + k; }
__attribute__((noinline)) double run(int n, int k) {
    double s = 0;
    for (int i = 0; i < n; i++) {
        struct vec t;
        double *p = at(&t, k);
        for (int j = 0; j < 16; j++)
            t.v[j] = sin(i + j);
        s += *p + t.v[i & 15];
    }
    return s;
}
int main(int c, char **v) { printf("%a\n", run(400000, c + 2)); }
