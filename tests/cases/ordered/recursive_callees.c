// Costly parts that recurse, that call through a pointer, or that have an array of variable length.
#include <math.h>
#include <stdio.h>

enum { N = 20000, NODES = 1023 };

struct node {
    struct node *left, *right;
    double centre, size;
};
static struct node nodes[NODES];
static double samples[N + 8];

static struct node *build(int index, double low, double high) {
    if (index >= NODES)
        return NULL;
    double centre = (low + high) / 2;
    nodes[index] = (struct node){build(2 * index + 1, low, centre),
                                 build(2 * index + 2, centre, high), centre, high - low};
    return &nodes[index];
}

static double potential(const struct node *tree, double x) {
    double distance = fabs(x - tree->centre) + 1e-6;
    if (!tree->left || tree->size < 0.2 * distance)
        return tree->size / sqrt(distance);
    return potential(tree->left, x) + potential(tree->right, x);
}

static void tally(int rest, int largest, int *parts) {
    for (int part = 1; part <= largest && part <= rest; part++) {
        parts[part % 4]++;
        tally(rest - part, part, parts);
    }
}

static double spread(const double *values, int count) {
    double logs[count], sum = 0;
    for (int k = 0; k < count; k++)
        logs[k] = log(1 + values[k]);
    for (int k = 0; k < count; k++)
        sum += logs[k] * logs[count - 1 - k];
    return sum;
}

static double bell(double x) { return exp(-x * x) * cos(x); }
static double wave(double x) { return sin(x) * log(1 + x); }

__attribute__((noinline)) double integrate(double (*curve)(double), int steps) {
    double sum = 0;
    for (int i = 0; i < steps; i++) // expect: parallel
        sum += curve((i + 0.5) / steps);
    return sum / steps;
}

int main(int argc, char **argv) {
    (void)argv;
    for (int i = 0; i < N + 8; i++)
        samples[i] = i * 7919 % 10007 / 10007.0;
    const struct node *root = build(0, 0, 1);
    double energy = 0, ratio = 0, total = 0;
    for (int i = 0; i < N; i++) // expect: parallel
        energy += potential(root, samples[i]);
    for (int i = 0; i < N; i++) { // expect: parallel
        int parts[4] = {1, 1, 1, 1};
        tally(5 + i % 7, 9, parts);
        ratio += (double)parts[1] / parts[i % 4];
    }
    for (int i = 0; i < N; i++) // expect: parallel
        total += spread(samples + i, 7 + argc % 2);
    // The callee reads what earlier iterations wrote.
    for (int i = 0; i < N; i++)
        nodes[i % NODES].size += 1e-7 * potential(root, samples[i]);
    printf("%a %a %a %a\n", energy, ratio, total, potential(root, 0.3));
    printf("%a %a\n", integrate(bell, 10 * N), integrate(wave, 10 * N));
    return 0;
}
