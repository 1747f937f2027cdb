// Output changes something that later iterations read, or that a signal's handler does.
#define _GNU_SOURCE
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { ROWS = 1500 };
static double total;

static double orbit(double x) {
    for (int step = 0; step < 300; step++)
        x = sqrt(x + step) + 1e-3 * x;
    return x;
}

static void into_memory(void) {
    static char *text;
    static size_t size;
    FILE *file = open_memstream(&text, &size);
    for (int row = 0; row < 200; row++) {
        fprintf(file, "%g\n", orbit(row + size));
        fflush(file);
    }
    fclose(file);
    puts(text);
}

static void with_inlined_putc(void) {
    for (int row = 0; row < ROWS; row++) {
        printf(row % 2 ? "%g" : "%a", orbit(row));
        putchar_unlocked('\n');
    }
}

static void until_full(void) {
    FILE *file = fopen("/dev/full", "w");
    int row = 0;
    for (; row < ROWS && !ferror_unlocked(file); row++)
        fprintf(file, "%g\n", orbit(row));
    printf("%d\n", row);
    for (row = 0; row < ROWS; row++)
        if (fprintf(file, "%g\n", orbit(row)) < 0)
            break;
    printf("%d\n", row);
}

static void switching_stdout(void) {
    FILE *files[] = {fopen("/dev/null", "w"), stdout};
    for (int row = 0; row < ROWS; row++) {
        stdout = files[row % 2];
        printf("%g\n", orbit(row));
    }
}

static void on_broken_pipe(int number) {
    printf("%a\n", total);
    fflush(stdout);
    _exit(0);
}

static void into_closed_pipe(void) {
    int ends[2];
    if (pipe(ends))
        return;
    close(ends[0]);
    signal(SIGPIPE, on_broken_pipe);
    FILE *file = fdopen(ends[1], "w");
    for (int row = 0; row < ROWS; row++) {
        total += orbit(row);
        fprintf(file, "%d\n", row);
    }
}

int main(void) {
    into_memory();
    with_inlined_putc();
    until_full();
    switching_stdout();
    into_closed_pipe();
    return 1;
}
