// `to` and `*from` are one array. The optimiser finds that they are also `grid` and `view`, whose
// own accesses overlap nothing.
#include <stdio.h>

enum { N = 400000 };
double grid[3 * N], *view;

__attribute__((noinline)) static void update(int n) {
    double *to = grid, **from = &view;
    for (int i = 0; i < n; i++) { // expect: parallel
        to[i] = (*from)[i] + grid[i + N];
        to[i] += (*from)[i] * view[i + 2 * N];
    }
}

int main(void) {
    volatile int zero = 0;
    for (int i = 0; i < 3 * N; i++)
        grid[i] = i % 17;
    view = grid + zero;
    update(N + zero);
    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += grid[i];
    printf("%a\n", sum);
    return 0;
}
