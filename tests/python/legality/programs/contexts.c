// Scratch space behind a context pointer. A comment gives what must become of each loop: one that
// is `guarded` has a check that must fail.
#include <stdio.h>

enum { N = 300, M = 16 };
typedef struct {
  int m;
  double *work, *more, *in, *out, own[M];
} Context;
double work[2 * M], more[M], in[N + M], out[N];
Context *current;

static void show(const Context *s) {
  for (int i = 0; i < N; i++)
    printf("%a %a %a %a\n", out[i], work[i % (2 * M)], more[i % M], s->own[i % M]);
}

static inline void fill(const Context *s, int i, int m) {
  for (int k = 0; k < m; k++)
    s->work[k] = s->in[i + k] * 0.3 + i;
}

static inline double sum(const double *cells, int m) {
  double total = 0;
  for (int k = 0; k < m; k++)
    total += cells[m - 1 - k] * k;
  return total;
}

static double through_global(void) { return sum(current->work, current->m); }

#define STEP(s) (fill(s, i, s->m), s->out[i] = sum(s->work, s->m))

void legal(Context *const s) {
  for (int i = 0; i < N; i++) // threads
    STEP(s);
  show(s);
  for (int i = 0; i < N; i++) { // threads
    fill(s, i, s->m);
    for (int k = 0; k < s->m; k++)
      s->more[k] = s->work[s->m - 1 - k] * s->own[1];
    s->out[i] = sum(s->more, s->m);
  }
  show(s);
}

void aliased_with_input(Context *s) {
  for (int i = 0; i < N; i++) // guarded
    STEP(s);
  show(s);
}

void unused(Context *s, int wanted) {
  for (int i = 0; i < N; i++) // guarded
    out[i] = wanted ? STEP(s) : i;
}

void hazards(Context *s, Context *other, int part) {
  for (int i = 0; i < N; i++) { // guarded
    fill(s, i, part);
    s->out[i] = sum(s->work, s->m);
  }
  show(s);
  for (int i = 0; i < N; i++) { // guarded
    fill(s, i, s->m);
    s->out[i] = through_global() + sum(s->work, s->m);
  }
  show(s);
  for (int i = 0; i < N; i++) { // guarded
    fill(s, i, i % 5 ? 2 : s->m);
    s->out[i] = sum(s->work, s->m);
  }
  show(s);
  for (int i = 0; i < N; i++) { // serial
    STEP(s);
    s->work = work + i % 2;
  }
  show(s);
  for (int i = 0; i < N; i++) // serial
    STEP(s), s->out[i] += s == other;
  show(s);
  const int *last = NULL;
  for (int i = 0; i < N; i++) // serial
    STEP(s), last = &s->m;
  printf("%d\n", last == &s->m);
  for (int i = 0; i < N; i++) // serial
    STEP(s), *(i == 7 ? s->own : &more[0]) = i;
  show(s);
  for (int i = 0; i < N; i++) { // serial
    STEP(s);
    Context *swap = s;
    s = other, other = swap;
  }
  show(s);
}

int main(int count, char **words) {
  for (int i = 0; i < N + M; i++)
    in[i] = i % 11 * 0.1;
  Context s = {M, work, more, in, out, {1, 2}}, t = s;
  legal(&s);
  t.work = in + 5;
  aliased_with_input(&t);
  unused(NULL, count - 1);
  current = &s;
  hazards(&s, &t, M - count);
}
