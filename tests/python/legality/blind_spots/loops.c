// Each loop's comment gives its verdict, or the reason why it must stay serial.
#include <pmmintrin.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 32 };
void fill(char *text, int length, int seed);
char echo(char *text, int seed);
char *their_namesake(void), *same(char *text);
int out[N];

// Only an early iteration writes the far end of the work array.
#define USE(work) (fill(work, i == 5 ? 8 : 2, i), out[i] = work[1])

static void read_by_the_library(void) {
  char copied[16] = "", searched[16] = "", compared[16] = "", loaded[16] = "", near[16] = "";
  char copy[16];
  for (int i = 0; i < N; i++) // last-value
    USE(copied);
  strcpy(copy, copied);
  for (int i = 0; i < N; i++) // last-value
    USE(searched);
  out[0] = memchr(searched, 'm', 16) != NULL;
  for (int i = 0; i < N; i++) // last-value
    USE(compared);
  out[0] = strncmp(compared + 2, "hi", 2);
  for (int i = 0; i < N; i++) // second-name
    USE(loaded);
  out[0] = _mm_cvtsi128_si32(_mm_lddqu_si128((__m128i *)loaded));
  for (int i = 0; i < N; i++) // observed
    USE(near);
  out[0] = strncmp(near, near + 1, 1) + (memchr(near, near[1], 16) != NULL);
}

static void strings_in_the_loop(void) {
  static char names[N + 1][4];
  for (int i = 0; i < N; i++) // observed
    strcpy(names[i], "abc");
  for (int i = 0; i < N; i++) // seen-dependence
    strcpy(names[i], i == 7 ? "abcd" : "abc");
}

static char for_thread[16];
static void *read_on_thread(void *unused) { return for_thread[7] ? unused : NULL; }
__attribute__((no_profile_instrument_function)) static int read_unrecorded(char *p) { return p[7]; }

static void read_out_of_sight(void) {
  char far_end[16] = "", near_end[16] = "", lent[16] = "";
  for (int i = 0; i < N; i++) // last-value
    USE(far_end);
  for (int i = 0; i < N; i++) // observed
    USE(near_end);
  if (!fork())
    exit(far_end[7] + near_end[1]);
  wait(NULL);

  for (int i = 0; i < N; i++) // last-value
    USE(for_thread);
  pthread_t thread;
  pthread_create(&thread, NULL, read_on_thread, NULL);
  pthread_join(thread, NULL);

  for (int i = 0; i < N; i++) // last-value
    USE(lent);
  out[0] = read_unrecorded(lent);
}

static void pointers_left_behind(void) {
  char best_work[16], last_work[16], *best = NULL, *last = NULL, highest = 0;
  for (int i = 0; i < N; i++) { // second-name
    USE(best_work);
    char *here = same(best_work), value = *here;
    if (value > highest)
      highest = value, best = here;
  }
  for (int i = 0; i < N; i++) // observed
    USE(last_work), last = same(last_work);
  out[0] = *best + *last;
}

struct node {
  struct node *next;
  long padding[3];
};
void skip_next(struct node **link);
static struct node *after(struct node copy) { return copy.next; }

static void link_passed_by_value(void) {
  static struct node nodes[2 * N];
  for (int i = 1; i < 2 * N; i++) // proved
    nodes[i - 1].next = &nodes[i];
  for (struct node *p = nodes; p; p = after(*p)) // not-counted
    skip_next(&p->next);
}

static char namesake[16];
char aliased[16], called[16], later[16];
static const int places[N][1] = {
#include "places.h"
};

void all(char *alias, int (*callback)(int)) {
  read_by_the_library();
  strings_in_the_loop();
  read_out_of_sight();
  pointers_left_behind();
  link_passed_by_value();
  char *theirs = their_namesake();
  for (int i = 0; i < N; i++) // seen-dependence
    USE(namesake), out[i] += echo(theirs, i);
  for (int i = 0; i < N; i++) // second-name
    USE(aliased), out[i] += alias[out[i] % 2];
  for (int i = 0; i < N; i++) // shared-with-callee
    USE(called), out[i] += callback(i);
  for (int i = 0; i < N; i++) // observed
    USE(later);
  for (int i = 0; i < N; i++) // observed
    fill((char *)&out[places[i][0]], 2, i);
}

void search(void) {
  for (int i = 0; i < N; i++) // observed
    if (echo((char *)&out[i], i) < 0)
      exit(1);
  for (int i = 0; i < N; i++) // early-exit
    if (echo((char *)&out[i], i) > 20)
      exit(i - 21);
}
