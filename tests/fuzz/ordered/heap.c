// Always built by plain clang. Nothing that is shown depends on an address.
#define _GNU_SOURCE
#include "heap.h"

#include "digest.h"

#include <dlfcn.h>
#include <malloc.h>

unsigned long allocator_log;
static struct mallinfo2 (*heap_statistics)(void);

static double random_value(void) { return below(2001) * 1e-3 - 1; }

double *new_block(void) {
  int length = 1 + below(6);
  double *block = malloc((length + 1) * sizeof *block);
  block[0] = length;
  for (int at = 1; at <= length; at++)
    block[at] = random_value();
  return block;
}

void show_block(double *block) {
  show_integer(!block);
  if (block)
    show_bytes(block, ((int)block[0] + 1) * sizeof *block);
  free(block);
}

double **new_slots(int count, bool is_full) {
  double **slots = malloc((count + 1) * sizeof *slots);
  for (int at = 0; at < count; at++)
    slots[at] = is_full || below(2) ? new_block() : NULL;
  return slots;
}

void show_slots(double **slots, int count) {
  for (int at = 0; at < count; at++)
    show_block(slots[at]);
  free(slots);
}

struct link *new_list(int count) {
  struct link *list = NULL;
  while (count--) {
    struct link *first = malloc(sizeof *first);
    *first = (struct link){list, random_value()};
    list = first;
  }
  return list;
}

void show_list(struct link *list) {
  for (struct link *next; list; list = next) {
    show_real(list->value);
    next = list->next;
    free(list);
  }
}

struct branch *new_tree(const double *cells, int count) {
  struct branch *nodes = calloc(count + 1, sizeof *nodes), *root = NULL;
  for (int at = 0; at <= count; at++) {
    nodes[at].key = random_value();
    nodes[at].value = cells + at;
    struct branch **place = &root;
    while (*place)
      place = &(*place)->child[nodes[at].key > (*place)->key];
    *place = nodes + at;
  }
  return nodes;
}

const double **new_views(const double *cells, int count) {
  const double **views = malloc((count + 1) * sizeof *views);
  for (int at = 0, is_local = below(2); at < count; at++)
    views[at] = cells + (is_local ? at : below(count));
  return views;
}

char *new_text(int count) {
  char *text = calloc(count + 1, 1);
  for (int at = 0; at < count; at++)
    text[at] = below(6) ? 'a' + below(4) : 0;
  return text;
}

// A program that imports `mallinfo2` could see pcc's arenas, so its allocating loops stay serial.
// This one looks it up, and calls it only between trials.
bool measure_heap(void) { return (heap_statistics = dlsym(RTLD_DEFAULT, "mallinfo2")); }

size_t live_heap(void) {
  if (!heap_statistics)
    return 0;
  struct mallinfo2 now = heap_statistics();
  return now.uordblks + now.hblkhd;
}
