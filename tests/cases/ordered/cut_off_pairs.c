// Few pairs are within the cut-off, so few trips of the innermost loop add to anything.
#include <stdio.h>

enum { CELLS = 400, PER_CELL = 24, NEIGHBOURS = 27, N = CELLS * PER_CELL };
static double position[N][3], force[N][3];
static int filled[CELLS];

static double interact(double reach) {
    double energy = 0;
    for (int cell = 0; cell < CELLS; cell++) // expect: parallel
        for (int step = 0; step < NEIGHBOURS; step++) {
            int other = (cell + step * 7) % CELLS;
            for (int i = cell * PER_CELL; i < cell * PER_CELL + filled[cell]; i++)
                for (int j = other * PER_CELL; j < other * PER_CELL + filled[other]; j++) {
                    double delta[3], r2 = 0;
                    for (int d = 0; d < 3; d++) {
                        delta[d] = position[i][d] - position[j][d];
                        r2 += delta[d] * delta[d];
                    }
                    if (r2 < reach && r2 > 0) {
                        double inverse = 1 / (r2 + 0.1), cube = inverse * inverse * inverse;
                        energy += cube * (cube - 1);
                        for (int d = 0; d < 3; d++)
                            force[i][d] += delta[d] * cube * inverse;
                    }
                }
        }
    return energy;
}

int main(void) {
    unsigned state = 1;
    for (int cell = 0; cell < CELLS; cell++)
        filled[cell] = PER_CELL - cell % 5;
    for (int i = 0; i < N; i++)
        for (int d = 0; d < 3; d++)
            position[i][d] = ((state = state * 1664525 + 1013904223) >> 8) * 0x1p-24;
    double energy = 0;
    for (int round = 0; round < 25; round++)
        energy += interact(0.07 + round * 1e-3);
    unsigned long digest = 1;
    for (unsigned long k = 0; k < sizeof force; k++)
        digest = (digest ^ ((const unsigned char *)force)[k]) * 1099511628211ul;
    printf("%a %lx\n", energy, digest);
    return 0;
}
