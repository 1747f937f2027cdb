// Threads can speed up a loop's copy and still slow down the program: the original may be better
// code, or serial code may have to fetch the results from other cores. So a loop that is entered
// often runs in its usual way and a rival way in turn, now and then, and is judged by the time from
// one entry to the next.
#include "runtime.h"

// A round is one spell of each way. A spell's first entry only moves the data.
enum { SPELL = 4, ROUND = 2 * SPELL };
// Noise must not take the threads away, so a round that the usual way wins counts double.
enum { RIVAL_WIN = 1, USUAL_WIN = -2, LEAD_FOR_RIVAL = 5, LEAD_OF_HOLDER = 2 };
// A serial entry costs at most as much as one for each thread, so trials take under 2% at first.
enum { ENTRIES_PER_THREAD = 128, MAX_DOUBLINGS = 2 };
// One entry tells enough of a loop that is long and holds much of the time, so it is tried sooner.
enum { LONG_CYCLES = 1000000, TIME_PER_WORK = 4, EARLY_FACTOR = 8 };
// Times are scaled up before they are divided by the work, and so must be bounded.
static const int64_t PACE_SCALE = 1 << 20, LONGEST_TIME = INT64_MAX / (1 << 20);

// Neighbouring loops are entered equally often, and would hide each other if tried together.
static int64_t next_delay(void) {
  static int64_t loops;
  return loops++ * ROUND % ((int64_t)2 * ENTRIES_PER_THREAD);
}

// The order alternates, so that a rhythm of the program's own does not favour one side.
static bool is_rivals_step(int64_t step, int64_t spell) {
  return (step / spell + step / (2 * spell)) % 2;
}

static void time_last_entry(__pcc_trial *trial, int64_t time) {
  int64_t step = trial->__steps - 1, spell = trial->__spell, side = is_rivals_step(step, spell);
  int64_t pace = time * PACE_SCALE / trial->__work;
  if (step % spell == 1 % spell || pace < trial->__paces[side])
    trial->__paces[side] = pace;
}

static void judge_round(__pcc_trial *trial) {
  trial->__lead += trial->__paces[true] < trial->__paces[false] ? RIVAL_WIN : USUAL_WIN;
  if (trial->__lead >= 0 && trial->__lead < LEAD_FOR_RIVAL)
    return;
  bool rival = trial->__lead > 0;
  int64_t doublings = rival == trial->__rival_holds ? trial->__doublings + 1 : 0;
  *trial = (__pcc_trial){.__rival_holds = rival,
                         .__lead = rival ? LEAD_OF_HOLDER : 0,
                         .__doublings = least(doublings, MAX_DOUBLINGS)};
}

bool __pcc_rival_runs(__pcc_trial *trial, int threads, const __pcc_region *region) {
  int64_t time = clamp(region->opened_at - trial->__entered_at, 0, LONGEST_TIME);
  if (!trial->__work)
    trial->__delay = next_delay();
  if (trial->__steps) {
    time_last_entry(trial, time);
    if (trial->__steps % (2 * trial->__spell) == 0)
      judge_round(trial);
  }
  trial->__entered_at = region->opened_at;
  trial->__work = greatest(region->estimate, 1);
  if (!trial->__steps) {
    bool is_long =
        region->work >= LONG_CYCLES && time * CYCLES_PER_NANOSECOND / TIME_PER_WORK <= region->work;
    int64_t rest = threads * ((int64_t)ENTRIES_PER_THREAD << trial->__doublings) + trial->__delay;
    if (trial->__rested++ < (is_long && threads <= EARLY_FACTOR ? rest / EARLY_FACTOR : rest))
      return trial->__rival_holds;
    trial->__spell = is_long ? 1 : SPELL;
  }
  return is_rivals_step(trial->__steps++, trial->__spell);
}
