// Iterations that sort, search, format and parse, with their own blocks and with one that they keep.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 3000, WORDS = 12 };
static char *kept[N];
static double out[N];

static int by_text(const void *a, const void *b) { return strcmp(*(char **)a, *(char **)b); }

// It is no order, so only the very same merges give the same result.
static int by_remainder(const void *a, const void *b) { return (*(int *)a * 7 - *(int *)b) % 5; }

int main(int argc, char **argv) {
    for (int i = 0; i < N; i++) { // expect: parallel
        char *words[WORDS], text[40];
        for (int k = 0; k < WORDS; k++) {
            snprintf(text, argc + 8 + k, "%.6f, %s", sin(i + k), argv[argc] ? "more" : "none");
            words[k] = strdup(text);
        }
        char *first = words[0];
        qsort(words, WORDS, sizeof *words, by_text);
        char **found = bsearch(&first, words, WORDS, sizeof *words, by_text), *end;
        out[i] = strtod(words[2], &end) + strlen(end) + (found - words) + atoi(words[3]);
        kept[i] = strcat(realloc(words[0], 80), strrchr(words[1], '.'));
        for (int k = 1; k < WORDS; k++)
            free(words[k]);
    }
    for (int i = 0; i < N; i++) { // expect: parallel
        int count = i % 50, *keys = calloc(count + 1, sizeof *keys);
        for (int k = 0; k < count; k++)
            keys[k] = kept[i][k % 6] + k;
        qsort(keys, count, sizeof *keys, by_remainder);
        for (int k = 0; k < count; k++)
            out[i] += cos(keys[k] * k);
        free(keys);
        free(kept[i]);
    }
    double sum = 0;
    for (int i = 0; i < N; i++)
        sum = 0.999 * sum + out[i];
    printf("%a\n", sum);
}
