// A loop with every kind of effect leaves what its original does, wherever its stages stop.
// RUN: %clang -O1 %s %runtime -lm -Wl,--wrap=__pcc_next_to_commit -o %t
// RUN: env OMP_NUM_THREADS=2 %t 150 && env OMP_NUM_THREADS=7 OMP_WAIT_POLICY=passive %t 40
// RUN: env OMP_NUM_THREADS=2 SWAP_COMMITS=1 not --crash %t 150
#include "ordered_loop.h"

#include <errno.h>
#include <fenv.h>
#include <stdlib.h>

enum { MOST = 3000, BINS = 16, SCRATCH = 5 };
enum { STATE, READS, RESULTS, SCRATCH_WRITES, BIN_WRITES };
enum { PLAIN, COLD_HEAD, COLD_BODY, COLD_COMMIT, FULL, FAULTY_HEAD, FAULTY_BODY, ERROR, OVERFLOW };

static struct {
  long states[4], gap;
  long results[2 * MOST];
  char scratch[SCRATCH];
  long bins[BINS], text[MOST], length;
} memory, expected;
static char events[MOST + 1];
static long *volatile nowhere;
static uintptr_t caller;
static _Atomic long by_workers;

typedef struct {
  __pcc_entry entry;
  long end, next;
  double sum;
} Frame;

typedef struct {
  long index, value;
} Item;

static long *state_of(long index) { return &memory.states[index / 40 % 4]; }
static long draw(long *state) {
  return *state = *state / 2 + rand() + lrand48();
}

static long compute(Item item) {
  static volatile long double huge = 1e4000L;
  if (events[item.index] == ERROR)
    errno = (int)item.index + 1;
  if (events[item.index] == OVERFLOW)
    (void)(volatile long double){huge * huge};
  return item.value * 31 % 1000003;
}

static bool original(void *own) {
  Frame *frame = own;
  long index = frame->next++;
  if (index == frame->end)
    return false;
  long value = compute((Item){index, draw(state_of(index))});
  memory.results[2 * index] = value;
  memory.scratch[value % SCRATCH] = (char)value;
  memory.bins[value % BINS] = memory.bins[value % BINS] / 3 + value;
  frame->sum += 1.0 / (double)(value + 1);
  memory.text[memory.length++] = value;
  return true;
}

static int head(__pcc_block *block) {
  long index = ((const long *)block->__entering)[0];
  EACH_TRIP(block) {
    if (index == ((Frame *)block->__frame)->end)
      return __pcc_cold;
    if (!allows(block, STATE, state_of(index)))
      return __pcc_refused;
    long *state = (long *)((char *)state_of(index) + block->__shifts[STATE]);
    keep_old(block, __pcc_head, state);
    *(Item *)append(block, LOG(__pcc_head, __pcc_middle), sizeof(Item)) =
        (Item){index, draw(state)};
    barrier();
    if (events[index] == COLD_HEAD || (events[index] == FAULTY_HEAD && *nowhere))
      return __pcc_cold;
    ++index;
  }
  ((Frame *)block->__frame)->next = index;
  return __pcc_finished;
}

static int body(__pcc_block *block) {
  by_workers += own_thread() != caller;
  EACH_TRIP(block) {
    Item item = ((Item *)block->__logs[LOG(__pcc_head, __pcc_middle)])[trip];
    record(block, READS, &events[item.index], 1);
    long value = compute(item);
    if (errno)
      block->__errors[__pcc_middle].__time = trip, block->__errors[__pcc_middle].__value = errno;
    errno = 0;
    // An iteration that is left has written what its original never would.
    int event = events[item.index];
    bool is_left = event == COLD_BODY || event == FAULTY_BODY || event == COLD_COMMIT;
    write_window(block, RESULTS, 0, &memory.results[2 * item.index + is_left], &value,
                 sizeof value);
    write_window(block, SCRATCH_WRITES, 1, &memory.scratch[value % SCRATCH], &value, 1);
    barrier();
    if (event == COLD_BODY || (event == FAULTY_BODY && *nowhere))
      return __pcc_cold;
    if (event == FULL && trip)
      return __pcc_full;
    *(Item *)append(block, LOG(__pcc_middle, __pcc_commit), sizeof item) =
        (Item){item.index, value};
    *(long *)append(block, LOG(__pcc_middle, __pcc_output), sizeof value) = value;
  }
  return __pcc_finished;
}

static int commit(__pcc_block *block) {
  EACH_TRIP(block) {
    block->__used[LOG(__pcc_commit, __pcc_commit)] = 0;
    Item item = ((Item *)block->__logs[LOG(__pcc_middle, __pcc_commit)])[trip];
    long *bin = &memory.bins[item.value % BINS];
    if (!allows(block, BIN_WRITES, bin))
      return __pcc_refused;
    keep_old(block, __pcc_commit, bin);
    record(block, BIN_WRITES, bin, sizeof *bin);
    *bin = *bin / 3 + item.value;
    if (events[item.index] == COLD_COMMIT)
      return __pcc_cold;
    ((Frame *)block->__frame)->sum += 1.0 / (double)(item.value + 1);
  }
  return __pcc_finished;
}

static int output(__pcc_block *block) {
  assert(own_thread() == caller);
  EACH_TRIP(block) {
    memory.text[memory.length++] = ((long *)block->__logs[LOG(__pcc_middle, __pcc_output)])[trip];
  }
  return __pcc_finished;
}

Block *__real___pcc_next_to_commit(Attempt *attempt);

Block *__wrap___pcc_next_to_commit(Attempt *attempt) {
  Place *first = place_of(attempt, attempt->turn), *second = place_of(attempt, attempt->turn + 1);
  if (first->is_ready && second->is_ready && getenv("SWAP_COMMITS")) {
    Block *oldest = first->block;
    first->block = second->block;
    second->block = oldest;
  }
  return __real___pcc_next_to_commit(attempt);
}

static Frame start(long end, int seed) {
  memset(&memory, 0, sizeof memory);
  srand(seed);
  lcong48((unsigned short[]){seed, 2, 3, 12345, 6, 7, 99});
  feclearexcept(FE_ALL_EXCEPT);
  errno = -1;
  return (Frame){.end = end};
}

typedef struct {
  long error, flags, random, rand48;
} Aftermath;

static Aftermath aftermath(void) {
  return (Aftermath){errno, fetestexcept(FE_ALL_EXCEPT), rand(), lrand48()};
}

int main(int argc, char **argv) {
  static const __pcc_track tracks[] = {[STATE] = {__pcc_shadowed, __pcc_head, -1},
                                       [READS] = {__pcc_recorded, __pcc_middle, -1},
                                       [RESULTS] = {__pcc_recorded, __pcc_middle, 0},
                                       [SCRATCH_WRITES] = {__pcc_recorded, __pcc_middle, 1},
                                       [BIN_WRITES] = {__pcc_late, __pcc_commit, -1}};
  static const __pcc_pair pairs[] = {
      {STATE, READS}, {READS, RESULTS}, {READS, BIN_WRITES}, {STATE, BIN_WRITES}};
  caller = own_thread();
  fesetround(FE_UPWARD);
  for (unsigned round = 0, seed = 1; round < atoi(argv[1]); ++round) {
    __pcc_ordered_loop loop = {&(__pcc_site){0},
                               &(__pcc_history){0},
                               {head, body, commit, output},
                               NULL,
                               tracks,
                               pairs,
                               .__track_count = 5,
                               .__pair_count = 4,
                               .__window_count = 2,
                               .__logs_in_use = 1 << 0 | 1 << 1 | 1 << 6 | 1 << 7 | 1 << 10,
                               .__head_offset = offsetof(Frame, next),
                               .__head_size = sizeof(long),
                               .__flags = __pcc_insists | __pcc_sets_errno | __pcc_draws_random |
                                          __pcc_draws_rand48};
    long end = 1 + rand_r(&seed) % (round % 4 ? 100 : MOST), cold = 0;
    memset(events, PLAIN, sizeof events);
    for (int count = rand_r(&seed) % 8; count--;)
      events[rand_r(&seed) % end] = (char)(rand_r(&seed) % (OVERFLOW + 1));
    for (long index = 0; index < end; ++index)
      cold += events[index] && events[index] < ERROR && events[index] != FULL;

    Frame serial = start(end, round);
    while (original(&serial)) {
    }
    Aftermath wanted = aftermath();
    expected = memory;
    Frame threaded = start(end, round);
    long runs = run_loop(&loop, &threaded.entry, original);
    Aftermath found = aftermath();
    assert(runs == cold + 1 && "the original runs only the iterations that stop");
    assert(!memcmp(&memory, &expected, sizeof memory) && threaded.sum == serial.sum);
    assert(!memcmp(&found, &wanted, sizeof found));
  }
  assert(by_workers);
}
