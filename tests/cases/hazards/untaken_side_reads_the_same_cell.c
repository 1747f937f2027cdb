// `unused` overlaps nothing only because its side is not taken. That must not let the threads read
// `cells[0]` before the loop has changed it.
#include <stdio.h>

enum { N = 200000 };
double out[N];

__attribute__((noinline)) double update(int only_reads, int chosen, int n) {
    double local[N];
    double *unused = local, *cells = local;
    for (int i = 0; i < N; i++)
        local[i] = i + 1;
    for (int i = 0; i < n; i++) { // expect: parallel
        if (only_reads) {
            out[i] = unused[0] * 3;
        } else {
            cells[i] = cells[i] * 2 + 1;
            if (i == chosen)
                out[i] = cells[0] + 7;
        }
    }
    return local[5];
}

int main(void) {
    volatile int zero = 0;
    double kept = update(zero, zero, N + zero);
    printf("%a %a\n", kept, out[0]);
    return 0;
}
