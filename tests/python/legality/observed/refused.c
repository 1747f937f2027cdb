// Each marked loop must stay serial, for the reason given. The profile is taken with no argument.
#include "library.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

struct node {
  struct node *next;
  double value;
};

static double out[SIZE + 1];
static int told;

static void seen(void) {
  static int where[SIZE];
  for (int i = 0; i < SIZE; i++)
    where[i] = i == 40 ? 3 : i;
  for (int i = 0; i < SIZE; i++) // serial: seen-dependence
    out[where[i]] = churn(i);

  static struct node nodes[SIZE], tail;
  for (int i = 0; i < SIZE; i++)
    nodes[i].next = i % 30 ? NULL : &tail;
  for (int i = 0; i < SIZE; i++) // serial: seen-dependence
    for (struct node *p = &nodes[i]; p; p = p->next)
      p->value = p->value * 2 + i;

  for (int i = 0; i < SIZE; i++) // serial: seen-dependence
    out[i] += ticket();
  for (int i = 0; i < SIZE; i++) // serial: seen-dependence
    out[i] += with_own_work(i);
  double state = 0;
  for (int i = 0; i < SIZE; i++) { // serial: seen-dependence
    advance(&state);
    out[i] += state;
  }
  for (int i = 0; i < SIZE; i++) { // serial: shared-with-callee
    out[i] += total_so_far();
    running_total += i;
  }
}

static int depth;
static double counted(int n) { return n ? counted(n - 1) : told ? depth++ : 0; }

static void never_seen(void) {
  for (int i = 1; i < SIZE; i++) { // serial: carried-dependence
    out[i] = churn(i);
    if (out[i] < -told)
      out[i] += out[i - 1];
  }
  double carried = 0;
  for (int i = 0; i < SIZE; i++) { // serial: carried-scalar
    out[i] = churn(i) + carried;
    if (out[i] < 0)
      carried = out[i];
  }
  double work[8] = {0}, sum = 0;
  for (int i = 0; i < SIZE; i++) { // serial: carried-dependence
    if (out[i] < 0)
      out[i] = work[2];
    work[2] = i;
    fill(work, 8, i);
    out[i] += work[5];
  }
  int rare[4] = {0};
  for (int i = 0; i < SIZE; i++) // serial: carried-dependence
    if (churn(i) < 0)
      for (int j = 0; j < 4; j++)
        rare[j] = i;
  for (int i = 0; i < SIZE; i++) // serial: ordered-reduction
    sum += churn(i);
  for (int i = 0; i < SIZE; i++) // serial: callee-state
    out[i] += tally(i);
  for (int i = 0; i < SIZE; i++) // serial: callee-state
    out[i] += counted(i % 3);
  printf("%a %d\n", sum, rare[1]);
}

static void unfit_calls(void) {
  for (int i = 0; i < SIZE; i++) // serial: unseen-code
    out[i] += rand() % 1;
  for (int i = 0; i < SIZE; i++) // serial: unseen-code
    out[i] += grumble(i);
  for (int i = 0; i < SIZE; i++) // serial: unseen-code
    if ((out[i] += churn(i)) < 0)
      printf("%d\n", i);
  for (int i = 0; i < SIZE; i++) // serial: unseen-code
    out[i] += thread_mark(i);
  for (int i = 0; i < SIZE; i++) // serial: thread-local
    out[i] += errno_after(i);
}

static double indirect_work[8];
static void fill_indirectly(double x) { fill(indirect_work, 8, x); }
static void apply(void (*action)(double), double x) { action(x); }

static void work_out_of_reach(void) {
  for (int i = 0; i < SIZE; i++) { // serial: shared-with-callee
    fill(shared_work, 8, 0);
    fill_shared(i);
    out[i] += shared_work[3];
  }
  for (int i = 0; i < SIZE; i++) { // serial: shared-with-callee
    apply(fill_indirectly, i);
    out[i] += indirect_work[3];
  }
  double kept[8], aliased[8], *alias = aliased;
  remember(kept);
  for (int i = 0; i < SIZE; i++) { // serial: second-name
    fill(kept, 8, 0);
    fill_remembered(i);
    out[i] += kept[3];
  }
  for (int i = 0; i < SIZE; i++) { // serial: second-name
    fill(aliased, 8, i);
    out[i] += alias[3];
  }
  double uneven[8], written[8];
  for (int i = 0; i < SIZE; i++) { // serial: last-value
    fill(uneven, i == 5 ? 8 : 2, i);
    out[i] += uneven[1];
  }
  printf("%a\n", uneven[7]);
  for (int i = 0; i < SIZE; i++) { // serial: second-name
    fill(written, i == 5 ? 8 : 2, i);
    out[i] += written[1];
  }
  fwrite(written, sizeof written, 1, stdout);
}

static double mistyped_work[8];
static void fill_mistyped(int i);

static void call_by_another_type(void) {
  for (int i = 0; i < SIZE; i++) { // serial: shared-with-callee
    fill(mistyped_work, 8, 0);
    ((void (*)(long))fill_mistyped)(i);
    out[i] += mistyped_work[3];
  }
}

static void fill_mistyped(int i) { fill(mistyped_work, 8, i); }

static void bound_that_changes(void) {
  int n = SIZE;
  for (int i = 0; i < n; i++) { // serial: seen-dependence
    out[i] += 1;
    stop_at_40(&n, i);
  }
}

static void skip_one(struct node *p) { p->next = p->next ? p->next->next : NULL; }
static void (*relink)(struct node *) = skip_one;

static void lists_that_change(void) {
  static struct node nodes[2][SIZE];
  for (int i = 1; i < SIZE; i++)
    nodes[0][i - 1].next = &nodes[0][i], nodes[1][i - 1].next = &nodes[1][i];
  for (struct node *p = nodes[0]; p; p = p->next) { // serial: not-counted
    p->value = churn(p->value);
    if (told)
      skip_one(p);
  }
  for (struct node *p = nodes[1]; p; p = p->next) { // serial: not-counted
    p->value = churn(p->value);
    relink(p);
  }
}

static void too_little_evidence(int n) {
  for (int i = 0; i < n; i++) // serial: few-iterations
    out[i] += churn(i);
  if (told)
    for (int i = 0; i < SIZE; i++) // serial: never-ran
      out[i] += churn(i);
}

int main(int argc, char **argv) {
  told = argc > 1;
  seen();
  never_seen();
  unfit_calls();
  work_out_of_reach();
  call_by_another_type();
  bound_that_changes();
  lists_that_change();
  too_little_evidence(3);
  for (int i = 0; i < SIZE; i++)
    printf("%a\n", out[i]);
}
