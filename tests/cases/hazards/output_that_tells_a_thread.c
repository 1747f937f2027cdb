// Another thread learns from the output what the iteration has stored.
#include <math.h>
#include <pthread.h>
#include <stdio.h>
enum { SLOTS = 16384, JOBS = 1000 };
short owner[SLOTS];
FILE *to, *from;
long stale;
int pipe(int *);
// Each slot is written once, before its number goes down the pipe.
void *consumer(void *u) {
    int slot;
    double x;
    while (fscanf(from, "%d %lf", &slot, &x) == 2)
        stale += !owner[slot];
    return 0;
}
int main(void) {
    int fd[2];
    pipe(fd);
    from = fdopen(fd[0], "r");
    to = fdopen(fd[1], "w");
    pthread_t t;
    pthread_create(&t, 0, consumer, 0);
    unsigned seed = 1;
    for (int job = 1; job <= JOBS; job++) {
        unsigned slot;
        do
            slot = (seed = seed * 1664525 + 1013904223) >> 18;
        while (owner[slot]);
        owner[slot] = job;
        double x = slot;
        for (int k = 0; k < 2000; k++)
            x = sqrt(x + k) * 1.7 + slot;
        fprintf(to, "%d %f\n", slot, x);
        fflush(to);
    }
    fclose(to);
    pthread_join(t, 0);
    printf("stale: %ld\n", stale);
}
