// Trip counts, code that cannot be seen, and ways to leave a loop.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 40 };
long out[N], cells[4][N], total;
volatile sig_atomic_t ticks;
jmp_buf back;
void add_to(long *sum, long amount); // in library.c, which is not instrumented

static void set(long *cell, long value) { *cell = value; }
static void bump(long *cell) { ++*cell; }
static int compare(const void *left, const void *right) {
  for (int i = 0; i < 2; ++i) cells[0][i] = i; // @in_callback
  return *(const long *)left - *(const long *)right;
}
static void tree(int depth, long *leaves) {
  if (!depth) *leaves = 1;
  for (int i = 0; depth && i < 2; ++i) tree(depth - 1, leaves + (i << (depth - 1))); // @recursive
}
static void count_nodes(int depth) {
  ++total;
  for (int i = 0; depth && i < 2; ++i) count_nodes(depth - 1); // @recursive_sum
}
static void chain(int depth) {
  for (int i = 0; i < 2; ++i) // @very_deep
    if (depth && !i) chain(depth - 1);
}
static void jump_out(long *row) {
  for (int i = 0; i < N; ++i) {
    row[i] = i;
    if (i == 3) longjmp(back, 1);
  }
}
static void *fill(void *row) {
  for (int i = 0; i < N; ++i) ((long *)row)[i] = i; // @threads
  return NULL;
}
static void on_tick(int number) {
  long row[3];
  for (int i = 0; i < 3; ++i) row[i] = number;
  ticks += row[2] == number;
}

int main(void) {
  for (int i = 0; i < 5; ++i) // @outer
    for (int j = 0; j < i; ++j) cells[0][j] = i; // @triangle
  int k = 0;
  while (k < 7) ++k; // @while
  do --k; while (k > 4); // @do
  for (;;) if (++k == 10) break; // @break
  for (int i = 0; i < k - 10; ++i) out[i] = 0; // @empty

  for (int i = 0; i < N; ++i) add_to(&out[i], i); // @uninstrumented
  for (int i = 0; i < N; ++i) if (out[i] < 0) puts("never"); // @never_reached
  void (*seen)(long *, long) = set, (*hidden)(long *, long) = add_to;
  for (int i = 0; i < N; ++i) seen(&out[i], i); // @indirect_seen
  for (int i = 0; i < N; ++i) (i == 17 ? hidden : seen)(&out[i], i); // @indirect_unseen
  for (int i = 0; i < N; ++i) __asm__ volatile("" ::: "memory"); // @assembly
  for (int i = 0; i < N; ++i) __atomic_store_n(&out[i], -i, __ATOMIC_RELEASE); // @atomic
  for (int i = 0; i < 2; ++i) qsort(out + 20 * i, 20, sizeof *out, compare); // @callback

  tree(5, out);
  count_nodes(4);
  chain(300);
  if (!setjmp(back)) jump_out(cells[1]);
  for (int i = 0; i < N; ++i) set(&cells[1][i], cells[1][i] + 1); // @after_longjmp

  pthread_t threads[2];
  for (int i = 0; i < 2; ++i) pthread_create(&threads[i], NULL, fill, cells[2 + i]);
  for (int i = 0; i < N; ++i) out[i] = i; // @beside_threads
  fill(cells[1]);
  for (int i = 0; i < 2; ++i) pthread_join(threads[i], NULL);

  signal(SIGALRM, on_tick);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
  while (ticks < 10)
    for (int i = 0; i < N; ++i) bump(&out[i]); // @interrupted
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);

  for (int process = 0; process < 3; ++process) {
    if (fork()) continue;
    for (int i = 0; i < N; ++i) out[process == 1 ? i / 2 : i] = i; // @children
    if (process == 2) execlp("true", "true", NULL);
    process ? _exit(0) : exit(0);
  }
  while (wait(NULL) > 0) {}
  for (int i = 0;; ++i) // @exit
    if (i == 8) exit(0);
}
