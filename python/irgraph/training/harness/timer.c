// Times builds of the same nests against each other, interleaved.
//
// Each line of input names a nest and its size. Each line of output has, for
// every build that holds the nest, the seconds of one call in each round; or
// the word "differs" if a build's result is not that of the first, serial one.
#include "nest.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 3, MOST_BUILDS = 16, SCATTER_STEP = 7919, CONTROL_STEPS = 150000 };
static const double least_sample_seconds = 200e-6, most_seconds_lost = 5;

// Null-terminated. A build's entry is null for a nest that lacks its plan.
extern const nest_function *const builds[];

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

static void count_alone(const struct input *input) {
  (void)input;
  for (int i = 0; i < CONTROL_STEPS; i++)
    __asm__ volatile("");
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
  return together < 1.3 * seconds_per_call(count_alone, NULL, 1);
}

static int results_agree(const nest_function *plans, int count, const struct input *input,
                         size_t bytes) {
  for (int plan = 0; plan < count; plan++) {
    memset(input->a, 0, bytes);
    memset(input->w, 0, bytes);
    plans[plan](input);
    if (plan == 0) {
      memcpy(expected_a, input->a, bytes);
      memcpy(expected_w, input->w, bytes);
    } else if (memcmp(expected_a, input->a, bytes) != 0 ||
               memcmp(expected_w, input->w, bytes) != 0) {
      return 0;
    }
  }
  return 1;
}

// A round counts only if the cores were free before and after it.
static void time_round(const nest_function *plans, int count, const struct input *input, int calls,
                       int round, double seconds[][ROUNDS]) {
  static double seconds_lost;
  while (seconds_lost < most_seconds_lost) {
    double start = omp_get_wtime();
    if (cores_are_free()) {
      for (int turn = 0; turn < count; turn++) {
        int plan = (turn + round) % count;
        // Wakes the threads, and moves the data to the caches that will use it.
        plans[plan](input);
        seconds[plan][round] = seconds_per_call(plans[plan], input, calls);
      }
      if (cores_are_free())
        return;
    }
    seconds_lost += omp_get_wtime() - start;
  }
  fputs("the cores are busy; try again when they are idle\n", stderr);
  exit(1);
}

static void print_times(const nest_function *plans, int count, const struct input *input) {
  double once = seconds_per_call(plans[0], input, 1);
  int calls = 1 + (int)(least_sample_seconds / (once + 1e-7));
  double seconds[MOST_BUILDS][ROUNDS];
  for (int round = 0; round < ROUNDS; round++)
    time_round(plans, count, input, calls, round, seconds);
  for (int plan = 0; plan < count; plan++)
    for (int round = 0; round < ROUNDS; round++)
      printf("%g%c", seconds[plan][round], round + 1 < ROUNDS ? ',' : ' ');
  putchar('\n');
}

int main(void) {
  kmp_set_blocktime(1); // as pcc's regions do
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
    nest_function plans[MOST_BUILDS] = {builds[0][nest]};
    int count = 1;
    for (int build = 1; builds[build] && count < MOST_BUILDS; build++)
      if (builds[build][nest])
        plans[count++] = builds[build][nest];
    if (results_agree(plans, count, &input, cells * elements[element].size))
      print_times(plans, count, &input);
    else
      puts("differs");
  }
  return 0;
}
