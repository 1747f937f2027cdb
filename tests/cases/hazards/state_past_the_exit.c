// Past the exit, a generator's subscript means nothing, or names a slot that another thread owns.
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum { N = 64, EXIT = 40 };
static int slot[N];
static double in[N];
static unsigned long seeds[2], increments;
static atomic_int is_done;

static void *count_in_second_slot(void *unused) {
    for (; !is_done; ++increments)
        ++*(volatile unsigned long *)&seeds[1];
    return unused;
}

__attribute__((noinline)) static double run(unsigned long *seed) {
    double sum = 0;
    for (int i = 0; i < N; i++) { // expect: parallel
        double x = in[i];
        for (int j = 0; j < 100; j++)
            x = x * 0.999 + sin(j);
        if (x > 1e6)
            break;
        unsigned long draw = seed[slot[i]] = seed[slot[i]] * 6364136223846793005ul + 1;
        for (int j = 0; j < 100; j++)
            x += cos((draw >> 50) + j);
        sum += x;
    }
    return sum;
}

static double run_with(unsigned long *seed, int past_the_exit) {
    for (int i = EXIT; i < N; i++)
        slot[i] = past_the_exit;
    return run(seed);
}

int main(void) {
    in[EXIT] = 1e30;
    double sum = 0;
    unsigned long on_the_stack[1] = {7};
    for (int distance = 1; distance < 200; distance++)
        sum += run_with(on_the_stack, -distance);
    pthread_t other;
    pthread_create(&other, NULL, count_in_second_slot, NULL);
    for (int round = 0; round < 50; round++)
        sum += run_with(seeds, 1);
    is_done = 1;
    pthread_join(other, NULL);
    printf("%a %lx %lx %d\n", sum, on_the_stack[0], seeds[0], seeds[1] == increments);
    return 0;
}
