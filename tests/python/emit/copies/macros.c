// The preprocessor does not notice the macro that stands for a private array, nor do the user's
// macros change generated code.
#include <stdio.h>

#define N 1000
#define QUOTE(x) #x
#define NAME(...) QUOTE(__VA_ARGS__)
#define OPTIONAL(...) #__VA_OPT__(__VA_ARGS__)
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define FILL(array) for (int k = 0; k < 16; k++) array[k] = i * k
#define FIRST(array) SAME(array)[0]
#define SAME(x) x
static int work[16], work_scale = 3, out[N + 1], branches;

static void arrays(void) {
  for (int i = 0; i < N; i++) { // serial: no-private-copy
    FILL(work);
    out[i] += work[i & 15] + sizeof NAME(work[0]);
  }
  for (int i = 0; i < N; i++) { // serial: no-private-copy
    FILL(work);
    out[i] += work[i & 15] + sizeof OPTIONAL(work);
  }
  for (int i = 0; i < N; i++) { // serial: no-private-copy
    FILL(work);
    out[i] += work[i & 15] * JOIN(work, _scale);
  }
  for (int i = 0; i < N; i++) { // serial: no-private-copy
    FILL(work);
#ifndef work
    out[i] += work[i & 15];
#endif
  }
  for (int i = 0; i < N; i++) { // threaded
    FILL(work);
    out[i] += work[i & 15] + FIRST(work) + sizeof QUOTE(work) + PASTE(work, _scale);
  }
}

static void shifted(int *to, int *from, int n) {
#define to (to + 1)
  for (int i = 0; i < n; i++) // serial: redefined-word
    to[i] = from[i] + 1;
#undef to
#define n n
  for (int i = 0; i < n; i++) // threaded
    to[i] += i;
}

static void counted(void) {
#define if(test) if (branches++, (test))
  for (int i = 0; i < N; i++) // serial: redefined-word
    out[i] += i;
#undef if
}

// Both arrays have the symbol `namesakes.cells`, but for a number.
static int namesakes(int *to) {
  static int cells[N + 1];
  int *const outer = cells;
  to = to ? to : outer;
  {
    static int cells[N + 1];
    for (int i = 0; i < N; i++) // serial: captured-variable
      to[i + 1] = outer[i] + cells[i] + 1;
  }
  return outer[N];
}

int main(void) {
  arrays();
  printf("%d\n", out[N - 1]);
  shifted(out, out, N);
  counted();
  printf("%d %d %d\n", out[N - 1], branches, namesakes(0));
}
