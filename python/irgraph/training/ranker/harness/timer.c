// Times builds of the same nests against each other, interleaved.
//
// Each line of input names a nest, its size, and a build and a schedule for each
// of its plans. Each line of output has, for every plan, the seconds of one call
// in each round; or the word "differs" if a plan's result is not the first one's.
#include "nest.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  ROUNDS = 5,
  ROUNDS_FOR_ALL = 2,
  MOST_PLANS = 64,
  SCATTER_STEP = 7919,
  CONTROL_STEPS = 20000
};
static const double least_sample_seconds = 200e-6, most_seconds_lost = 10, seconds_to_join = 1e-6;
// After the first rounds, a plan that is this much slower than another is no longer timed.
static const double hopeless = 1.3;

// A build's entry is null for a nest that lacks its plan.
extern const nest_function *const builds[];
void __irgraph_force_schedule(const char *name);

struct plan {
  nest_function nest;
  char schedule[16];
  int rounds, calls;
  double seconds[ROUNDS];
};

double a_f64[CELLS], w_f64[CELLS], b_f64[CELLS], c_f64[CELLS];
float a_f32[CELLS], w_f32[CELLS], b_f32[CELLS], c_f32[CELLS];
unsigned a_u32[CELLS], w_u32[CELLS], b_u32[CELLS], c_u32[CELLS];
unsigned char a_u8[CELLS], w_u8[CELLS], b_u8[CELLS], c_u8[CELLS];
static int order[CELLS], starts[CELLS];
static char *row_pointers[CELLS];
static double expected_a[CELLS], expected_w[CELLS];

static const struct {
  struct input arrays;
  size_t size;
} elements[] = {
    {{.a = a_f64, .w = w_f64, .b = b_f64, .c = c_f64}, sizeof(double)},
    {{.a = a_f32, .w = w_f32, .b = b_f32, .c = c_f32}, sizeof(float)},
    {{.a = a_u32, .w = w_u32, .b = b_u32, .c = c_u32}, sizeof(unsigned)},
    {{.a = a_u8, .w = w_u8, .b = b_u8, .c = c_u8}, 1},
};

static unsigned next_random(void) {
  static unsigned long long state = 1;
  state = state * 6364136223846793005ULL + 1442695040888963407ULL;
  return (unsigned)(state >> 40);
}

static void fill_inputs(void) {
  for (int i = 0; i < CELLS; i++) {
    b_u8[i] = b_u32[i] = next_random();
    c_u8[i] = c_u32[i] = next_random();
    b_f64[i] = b_f32[i] = 0.5F + (float)b_u32[i] / 0x1p24F;
    c_f64[i] = c_f32[i] = 0.5F + (float)c_u32[i] / 0x1p24F;
  }
}

// Skew 0 keeps the order; the others jump about.
static void fill_order(int length, int skew) {
  long step = skew && length % SCATTER_STEP ? SCATTER_STEP : 1;
  for (int i = 0; i < length; i++)
    order[i] = (int)(i * step % length);
}

// Rows of at most `mean` cells on average: random, growing, or a heavy head.
static void fill_starts(int rows, int mean, int skew) {
  for (int i = 0; i < rows; i++) {
    long lengths[] = {next_random() % (2 * mean), 2L * mean * i / rows,
                      i < rows / 8 ? 4L * mean : mean / 2};
    long end = starts[i] + lengths[skew], limit = (long)rows * mean;
    starts[i + 1] = (int)(end < limit ? end : limit);
  }
}

static double seconds_per_call(nest_function nest, const struct input *input, int calls) {
  double start = omp_get_wtime();
  for (int call = 0; call < calls; call++)
    nest(input);
  return (omp_get_wtime() - start) / calls;
}

// Each step waits for the last, so that two threads of one core do not slow each other down.
static void count_alone(const struct input *input) {
  unsigned long product = (unsigned long)input;
  for (int i = 0; i < CONTROL_STEPS; i++) {
    product *= product;
    __asm__ volatile("" : "+r"(product));
  }
}

static void count_on_every_thread(const struct input *input) {
#pragma omp parallel
  count_alone(input);
}

// Even an idle virtual machine loses a core for seconds at a time, and then
// every plan looks no better than serial.
static int cores_are_free(void) {
  count_on_every_thread(NULL);
  double together = seconds_per_call(count_on_every_thread, NULL, 1);
  double joining = seconds_to_join * omp_get_max_threads();
  return together - joining < 1.3 * seconds_per_call(count_alone, NULL, 1);
}

// It also finds how many calls make a sample of each plan.
static int results_agree(struct plan *plans, int count, const struct input *input, size_t bytes) {
  for (struct plan *plan = plans; plan < plans + count; plan++) {
    memset(input->a, 0, bytes);
    memset(input->w, 0, bytes);
    __irgraph_force_schedule(plan->schedule);
    plan->calls = 1 + (int)(least_sample_seconds / (seconds_per_call(plan->nest, input, 1) + 1e-7));
    if (plan == plans) {
      memcpy(expected_a, input->a, bytes);
      memcpy(expected_w, input->w, bytes);
    } else if (memcmp(expected_a, input->a, bytes) != 0 ||
               memcmp(expected_w, input->w, bytes) != 0) {
      return 0;
    }
  }
  return 1;
}

// A sample counts only if the cores were free before and after it.
static double sample(const struct plan *plan, const struct input *input) {
  static int were_free;
  __irgraph_force_schedule(plan->schedule);
  for (double start = omp_get_wtime(); omp_get_wtime() - start < most_seconds_lost;) {
    double seconds = 0;
    if (were_free) {
      // Moves the data to the caches that will use it.
      plan->nest(input);
      seconds = seconds_per_call(plan->nest, input, plan->calls);
    }
    were_free = cores_are_free();
    if (were_free && seconds > 0)
      return seconds;
  }
  fputs("the cores are busy; try again when they are idle\n", stderr);
  exit(1);
}

static double quickest(const struct plan *plan) {
  double least = INFINITY;
  for (int round = 0; round < plan->rounds; round++)
    least = fmin(least, plan->seconds[round]);
  return least;
}

static void print_times(struct plan *plans, int count, const struct input *input) {
  double best = INFINITY;
  for (int round = 0; round < ROUNDS; round++)
    for (int turn = 0; turn < count; turn++) {
      struct plan *plan = &plans[(turn + round) % count];
      if (round >= ROUNDS_FOR_ALL && quickest(plan) > hopeless * best)
        continue;
      plan->seconds[plan->rounds++] = sample(plan, input);
      best = fmin(best, quickest(plan));
    }
  for (const struct plan *plan = plans; plan < plans + count; plan++)
    for (int round = 0; round < plan->rounds; round++)
      printf("%g%c", plan->seconds[round], round + 1 < plan->rounds ? ',' : ' ');
  putchar('\n');
}

static int read_plans(int nest, struct plan *plans) {
  int count, build;
  if (scanf("%d", &count) != 1 || count > MOST_PLANS)
    exit(2);
  for (struct plan *plan = plans; plan < plans + count; plan++) {
    if (scanf("%d %15s", &build, plan->schedule) != 2)
      exit(2);
    plan->nest = builds[build][nest];
  }
  return count;
}

int main(void) {
  fill_inputs();
  int nest, element, skew, n, m, k, cells, order_length, rows;
  while (scanf("%d %d %d %d %d %d %d %d %d", &nest, &element, &skew, &n, &m, &k, &cells,
               &order_length, &rows) == 9) {
    struct input input = elements[element].arrays;
    input.n = n;
    input.m = m;
    input.k = k;
    input.order = order;
    input.starts = starts;
    input.rows = (void *)row_pointers;
    for (long row = 0; row < rows; row++)
      row_pointers[row] = (char *)input.a + row * m * elements[element].size;
    fill_order(order_length, skew);
    fill_starts(rows, m, skew);
    struct plan plans[MOST_PLANS] = {0};
    int count = read_plans(nest, plans);
    if (results_agree(plans, count, &input, cells * elements[element].size))
      print_times(plans, count, &input);
    else
      puts("differs");
  }
  return 0;
}
