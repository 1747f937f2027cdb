// A transform of rows and then of columns, through scratch space, whose output may be its input.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LEVELS = 8, SIDE = 1 << LEVELS };

static void butterflies(int levels, double *line, double *spare) {
    if (levels < 1 || levels > LEVELS) {
        fprintf(stderr, "no transform of %d levels\n", levels);
        exit(1);
    }
    int size = 1 << levels;
    for (int level = 0; level < levels; level++) {
        for (int k = 0; k < size; k++)
            spare[k] = line[k ^ 1 << level] / sqrt(2 + line[k] * line[k]);
        for (int k = 0; k < size; k++)
            line[k] = k >> level & 1 ? spare[k] - line[k] / 2 : spare[k] + line[k] / 2;
    }
}

__attribute__((noinline)) void transform(int levels, const double *in, double *out, long across,
                                         long along, double *line, double *spare) {
    for (int i = 0; i < 1 << levels; i++) { // expect: parallel
        for (int k = 0; k < 1 << levels; k++)
            line[k] = in[i * across + k * along];
        butterflies(levels, line, spare);
        for (int k = 0; k < 1 << levels; k++)
            out[i * across + k * along] = line[k];
    }
}

int main(int argc, char **argv) {
    (void)argv;
    double *image = malloc(SIDE * SIDE * sizeof *image), line[SIDE], spare[SIDE];
    for (int i = 0; i < SIDE * SIDE; i++)
        image[i] = i % 97 - 48;
    for (int pass = 0; pass < 60; pass++) {
        transform(LEVELS + 1 - argc, image, image, SIDE, 1, line, spare);
        transform(LEVELS + 1 - argc, image, image, 1, SIDE, line, spare);
    }
    // These lines overlap, so each needs the one before it.
    transform(LEVELS + 1 - argc, image, image + 1, 1, SIDE - 1, line, spare);
    transform(LEVELS + 1 - argc, image, image, 5, 40, line, spare);
    double digest = 0;
    for (int i = 0; i < SIDE * SIDE; i++)
        digest = digest * 0.999 + image[i] + line[i % SIDE] - spare[i % SIDE];
    printf("%a\n", digest);
    return 0;
}
