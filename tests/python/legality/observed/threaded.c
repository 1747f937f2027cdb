// No proof reaches the loops marked "observed". They are profiled at a smaller SIZE than they run.
#include "library.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct node {
  struct node *next;
  double value;
  int key;
};

static double out[SIZE];
static struct node *heads[SIZE];

static void show(const char *name, const double *values, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum = sum * 0.999 + values[i];
  printf("%s %a\n", name, sum);
}

static struct node *make_list(int length, double first) {
  struct node *head = NULL;
  while (length--) {
    struct node *made = malloc(sizeof *made);
    *made = (struct node){head, first + length, length};
    head = made;
  }
  return head;
}

static void disjoint_lists(void) {
  for (int i = 0; i < SIZE; i++)
    heads[i] = make_list(1 + i % 5, i);
  long visited = 0;
  for (int i = 0; i < SIZE; i++) // observed
    for (struct node *p = heads[i]; p; p = p->next) {
      p->value = p->value * 1.5 + sqrt(p->value);
      visited++;
    }
  for (int i = 0; i < SIZE; i++)
    out[i] = heads[i]->value + visited;
  show("lists", out, SIZE);
}

static void one_list(int length) {
  struct node *head = make_list(length, 2), *p;
  int position = 0;
  for (p = head; p && p->key < SIZE; p = p->next) // observed
    p->value = churn(p->value) * position++;
  double sum = 0;
  for (struct node *q = head; q; q = q->next)
    sum = sum * 0.5 + q->value;
  printf("list %d %a %a\n", position, p ? p->value : -1, sum);
}

static void linked_by_index(void) {
  static int next[SIZE];
  for (int i = 0; i < SIZE; i++)
    next[i] = i + 2 < SIZE ? i + 2 : -1;
  for (int at = 1; at >= 0; at = next[at]) // observed
    out[at] = churn(at);
  show("indices", out, SIZE);
}

static void scatter(double *to, const int *where, int n) {
  for (int i = 0; i < n; i++) // observed
    to[where[i]] += i * 0.3;
}

static void scatters(void) {
  static int where[SIZE];
  for (int i = 0; i < SIZE; i++)
    where[i] = i * 7 % SIZE;
  scatter(out, where, SIZE);
  for (int i = 0; i < SIZE; i++) // observed
    out[(int)(where[i] * 1.0)] += i * 0.7;
  show("scatter", out, SIZE);
}

static void other_file(void) {
  double state;
  errno = 0;
  for (int i = 0; i < SIZE; i++) { // observed
    state = i;
    advance(&state);
    out[i] = churn(state) + (checked_root(i - 1) > 2);
  }
  printf("state %a errno %d\n", state, errno);
  show("other file", out, SIZE);
}

static double passed[WIDTH];

static void work_passed(void) {
  for (int i = 0; i < SIZE; i++) { // observed
    fill(passed, WIDTH, i);
    out[i] = churn(passed[i % WIDTH] * passed[WIDTH - 1]);
  }
  for (int i = 0; i < SIZE; i++) { // observed
    fill(shared_work, 8, i);
    out[i] += shared_work[i % 8];
  }
  show("passed", out, SIZE);
  show("left in it", passed, WIDTH);
}

double named[WIDTH + 1] = {[WIDTH] = 42};
static long weight;

static void prepare(int i) {
  for (int j = 0; j < WIDTH; j++)
    named[j] = i + j * named[WIDTH];
}

static double digest(int depth) {
  static double steps[4];
  for (int j = 0; j < 4; j++)
    steps[j] = named[j] * depth;
  weight += depth;
  return steps[depth % 4] + named[WIDTH - 1];
}

static double deepest(int j) { return j ? deepest(j - 1) * 0.5 + named[j] : 0; }

static void work_named(void) {
  for (int i = 0; i < SIZE; i++) { // observed
    prepare(i);
    out[i] = digest(i) + deepest(WIDTH - 1) + named[1];
  }
  prepare(0);
  printf("weight %ld\n", weight);
  show("named", out, SIZE);
}

static double *heap_work;

static double through_heap(int i, int n) {
  for (int j = 0; j < n; j++)
    heap_work[j] = i * 0.1 + j;
  double sum = 0;
  for (int j = 0; j < n; j++)
    sum += heap_work[n - 1 - j] * j;
  return sum;
}

static void work_on_heap(int n) {
  heap_work = malloc(n * sizeof *heap_work);
  for (int i = 0; i < SIZE; i++) // observed
    out[(int)(i + 0.5)] = through_heap(i, n); // No proof follows a floating-point subscript.
  show("heap", out, SIZE);
  show("left in it", heap_work, n);
}

static void work_of_varying_length(void) {
  static int lengths[SIZE];
  double work[WIDTH];
  for (int i = 0; i < SIZE; i++)
    lengths[i] = 1 + i * 5 % WIDTH;
  for (int i = 0; i < SIZE; i++) { // observed
    int n = 0;
    for (double x = i; n < lengths[i]; x = x * 0.9)
      work[n++] = x;
    out[i] = 0;
    while (n--)
      out[i] = out[i] * 0.5 + work[n];
  }
  show("varying", out, SIZE);
}

static void allocating(double (*shape)(double)) {
  for (int i = 0; i < SIZE; i++) { // observed
    double *row = malloc(8 * sizeof *row);
    if (!row) {
      puts("out of memory");
      exit(1);
    }
    fill(row, 8, i);
    out[i] = shape(row[i % 8]);
    free(row);
  }
  show("malloc", out, SIZE);
}

int main(void) {
  disjoint_lists();
  one_list(0);
  one_list(SIZE / 2);
  one_list(SIZE * 2);
  linked_by_index();
  scatters();
  other_file();
  work_passed();
  work_named();
  work_on_heap(WIDTH);
  work_of_varying_length();
  allocating(churn);
}
