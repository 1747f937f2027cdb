#include "support.h"

static unsigned long long seed;
static int events[4];
static volatile double kept;

void start(const char *input) { seed = strtoull(input, NULL, 10); }

static int below(int limit) {
  seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
  return (int)((seed >> 33) % (unsigned)limit);
}

#define DEFINE_FILL(type, value)                                               \
  void *fill_##type(void *cells, long count) {                                 \
    for (long i = 0; i < count; i++)                                           \
      ((type *)cells)[i] = (type)(value);                                      \
    return cells;                                                              \
  }
DEFINE_FILL(double, below(1000) / 1000.0)
DEFINE_FILL(float, below(1000) / 1000.0)
DEFINE_FILL(int, below(10))
DEFINE_FILL(long, below(10))

void *rows(void *cells, long count, long row_bytes) {
  char **starts = (char **)malloc(count * sizeof *starts);
  for (long i = 0; i < count; i++)
    starts[i] = (char *)cells + i * row_bytes;
  return (void *)starts;
}

void use(const void *cells, long bytes) {
  for (long i = 0; i < bytes; i += 4)
    kept = ((const unsigned char *)cells)[i];
}

void keep(double value) { kept = value; }

int *distinct(int count) {
  int *index = calloc(count, sizeof *index);
  for (int i = 0; i < count; i++) {
    int other = below(i + 1);
    index[i] = index[other];
    index[other] = i;
  }
  return index;
}

int *colliding(int count) {
  int *index = malloc(count * sizeof *index);
  for (int i = 0; i < count; i++)
    index[i] = below(count / 3 + 1);
  return index;
}

int *seldom_colliding(int count) {
  int *index = distinct(count);
  if (below(3))
    index[2] = index[3];
  return index;
}

int *offsets(int count) {
  int *offset = calloc(count + 1, sizeof *offset);
  for (int i = 0; i < count; i++)
    offset[i + 1] = offset[i] + 1 + below(4);
  return offset;
}

char *text(int length) {
  char *letters = calloc(length + 1, 1);
  for (int i = 0; i < length; i++)
    letters[i] = (char)('a' + below(6));
  return letters;
}

struct node *list(int length) {
  if (!length)
    return NULL;
  struct node *head = malloc(sizeof *head);
  *head = (struct node){below(1000) / 1000.0, below(10), list(length - 1), {0}};
  return head;
}

struct node *tree(int depth) {
  struct node *root = list(1);
  for (int i = 3; depth && i >= 0; i--) {
    root->child[i] = tree(depth - 1);
    root->child[i]->next = i < 3 ? root->child[i + 1] : NULL;
  }
  return root;
}

struct node **lists(int count, int share_tails) {
  struct node **heads = (struct node **)malloc(count * sizeof *heads);
  for (int i = 0; i < count; i++) {
    heads[i] = list(3 + below(4));
    if (share_tails && i % 3)
      heads[i]->next = heads[i - 1]->next;
  }
  return heads;
}

double blend(double x, double y) { return 0.25 * x + 0.75 * y; }

double next_random(double *state) {
  *state = fmod(*state * 997.0 + 0.123, 1.0);
  return *state;
}

void scale_cells(double *cells, int count, double factor) {
  for (int i = 0; i < count; i++)
    cells[i] *= factor;
}

void count_event(int kind) { events[kind & 3] = events[(kind + 1) & 3] + 1; }
