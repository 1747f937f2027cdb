// Blocks that run ahead on stale data, or past the exit, neither change a result nor crash or hang.
// Faults that the original loop would have had still reach the program.
// RUN: %clang -O1 %s %runtime -o %t && %clang -O1 -DWITH_JUMP %s %runtime -o %t.jumps
// RUN: env OMP_NUM_THREADS=3 %t stale && env OMP_NUM_THREADS=3 %t endless
// RUN: env OMP_NUM_THREADS=3 %t deep && env OMP_NUM_THREADS=3 %t blocked
// RUN: env OMP_NUM_THREADS=3 %t handled && env OMP_NUM_THREADS=3 %t.jumps interrupted
// RUN: env OMP_NUM_THREADS=3 not --crash %t unhandled
// RUN: env OMP_NUM_THREADS=3 not --crash %t sent
#include "ordered_loop.h"

#include <setjmp.h>
#include <sys/mman.h>

enum { TRIPS = 200, ODD_ONE = 50 };
enum { READS, WRITES };

static const char *scene;
static long cells[TRIPS + 1], *trap, handled_faults;
static sigjmp_buf way_back;

typedef struct {
  __pcc_entry entry;
  long next;
} Frame;

static bool is(const char *name) { return !strcmp(scene, name); }

static long recurse(volatile long depth) { return depth < 0 ? 0 : recurse(depth + 1) + depth; }

static long *source_of(long index) { return is("stale") || is("endless") ? &cells[index] : cells; }

static bool original(void *own) {
  long index = ((Frame *)own)->next++;
  if (index < TRIPS)
    cells[index + 1] = *source_of(index) + 1;
  return index < TRIPS;
}

static int head(__pcc_block *block) {
  ((Frame *)block->__frame)->next += block->__trips;
  return __pcc_finished;
}

static int body(__pcc_block *block) {
  EACH_TRIP(block) {
    long index = *(const long *)block->__entering + trip;
    barrier();
    if (index >= TRIPS)
      return is("deep") ? (int)recurse(0) : (int)*(volatile long *)trap;
    if (index == ODD_ONE && is("sent"))
      raise(SIGSEGV);
    long value = *source_of(index);
    record(block, READS, source_of(index), sizeof value);
    while (!value && is("endless"))
      if (!__pcc_may_go_on(block))
        return __pcc_refused;
    *(long *)append(block, LOG(__pcc_middle, __pcc_commit), sizeof value) = value + 1;
    record(block, WRITES, &cells[index + 1], sizeof value);
  }
  return __pcc_finished;
}

static int commit(__pcc_block *block) {
  EACH_TRIP(block) {
    long index = *(const long *)block->__entering + trip;
    cells[index + 1] = ((long *)block->__logs[LOG(__pcc_middle, __pcc_commit)])[trip];
    if (index == ODD_ONE && (is("handled") || is("unhandled")))
      *(volatile long *)trap = 1;
  }
  if (*(const long *)block->__entering > ODD_ONE && is("interrupted"))
    kill(getpid(), SIGUSR1);
  return __pcc_finished;
}

static void on_fault(int number, siginfo_t *details, void *context) {
  assert(details->si_addr == trap);
  ++handled_faults;
  mprotect(trap, PAGE, PROT_READ | PROT_WRITE);
  trap += PAGE / sizeof *trap;
}

// It returns at first, and then jumps out of the attempt.
static void on_interruption(int number) {
  static int calls;
  assert(!action_of(SIGSEGV).handler);
#ifdef WITH_JUMP
  if (++calls == 2)
    siglongjmp(way_back, 1);
#endif
}

int main(int argc, char **argv) {
  scene = argv[1];
  trap = mmap(NULL, 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (is("handled"))
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
  if (is("blocked"))
    set_mask(SIG_BLOCK, FAULTS);
  signal(SIGUSR1, on_interruption);
  Handler *handler = action_of(SIGSEGV).handler;
  Signals mask = set_mask(SIG_BLOCK, 0);

  static const __pcc_track tracks[] = {{__pcc_recorded, __pcc_middle, -1},
                                       {__pcc_recorded, __pcc_middle, -1}};
  static __pcc_site site;
  static __pcc_history history;
  static const __pcc_pair pair = {READS, WRITES};
  const __pcc_ordered_loop loop = {&site,
                                          &history,
                                          {head, body, commit},
                                          NULL,
                                          tracks,
                                          &pair,
                                          .__track_count = 2,
                                          .__pair_count = 1,
                                          .__logs_in_use = 1 << LOG(__pcc_middle, __pcc_commit),
                                          .__head_offset = offsetof(Frame, next),
                                          .__head_size = sizeof(long),
                                          .__flags = __pcc_insists | is("deep") * __pcc_unbounded_calls};
#ifdef WITH_JUMP // which rules threads out beside a handler of faults
  bool has_jumped = sigsetjmp(way_back, true);
#else
  bool has_jumped = false;
#endif
  memset(cells, 0, sizeof cells);
  cells[0] = 1;
  long runs = run_loop(&loop, &(Frame){0}.entry, original);

  bool is_chained = source_of(1) != cells;
  for (long index = 0; index < TRIPS; ++index)
    assert(cells[index + 1] == (is_chained ? index + 2 : 2));
  assert(is_chained ? runs > TRIPS / 2 : runs == 1);
  assert(handled_faults == is("handled") && has_jumped == is("interrupted"));
  assert(action_of(SIGSEGV).handler == handler && set_mask(SIG_BLOCK, 0) == mask);
}
