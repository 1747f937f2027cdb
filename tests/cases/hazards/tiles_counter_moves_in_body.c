// A sweep whose inner loop also moves its counter in its body, to handle two columns at a time.
#include <math.h>
#include <stdio.h>

enum { SIDE = 1000 };
static double grid[SIDE][SIDE];

__attribute__((noinline)) void sweep(int n) {
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n - 1; j++) {
            grid[i][j] = (grid[i - 1][j] + grid[i][j - 1]) / (2 + fabs(grid[i][j]));
            j++;
            grid[i][j] = (grid[i - 1][j] - grid[i][j - 1]) / (3 + fabs(grid[i][j]));
        }
}

int main(int argc, char **argv) {
    (void)argv;
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            grid[i][j] = (i * 7 + j * 13) % 17 + 1;
    for (int pass = 0; pass < 5; pass++)
        sweep(SIDE + 1 - argc);
    double digest = 0;
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            digest += grid[i][j];
    printf("%a\n", digest);
    return 0;
}
