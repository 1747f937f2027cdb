// Threads can speed up a loop and still slow down the program, as when serial code must then fetch
// the results from other cores. So a loop that is entered often runs both ways in turn, now and
// then, and is judged by the time from one entry to the next.
#include "runtime.h"

// A round is one spell with threads and one without. A spell's first entry only moves the data.
enum { SPELL = 4, ROUND = 2 * SPELL };
// Noise must not take the threads away, so a round that they win counts double.
enum { SERIAL_WIN = 1, THREADED_WIN = -2, LEAD_FOR_SERIAL = 5, LEAD_OF_HOLDER = 2 };
// A serial entry costs at most as much as one for each thread, so trials take under 2% at first.
enum { ENTRIES_PER_THREAD = 128, MAX_DOUBLINGS = 2 };
// Times are scaled up before they are divided by the work, and so must be bounded.
static const int64_t PACE_SCALE = 1 << 20, LONGEST_TIME = INT64_MAX / (1 << 20);

// Neighbouring loops are entered equally often, and would hide each other if tried together.
static int64_t next_delay(void) {
  static int64_t loops;
  return loops++ * ROUND % ((int64_t)2 * ENTRIES_PER_THREAD);
}

// The order alternates, so that a rhythm of the program's own does not favour one side.
static bool is_serial_step(int64_t step) { return (step / SPELL + step / ROUND) % 2; }

static void time_last_entry(__pcc_trial *trial, int64_t now) {
  int64_t step = trial->__steps - 1, side = is_serial_step(step),
          time = greatest(now - trial->__entered_at, 0);
  int64_t pace = (time < LONGEST_TIME ? time : LONGEST_TIME) * PACE_SCALE / trial->__work;
  if (step % SPELL == 1 || pace < trial->__paces[side])
    trial->__paces[side] = pace;
}

static void judge_round(__pcc_trial *trial) {
  trial->__lead += trial->__paces[true] < trial->__paces[false] ? SERIAL_WIN : THREADED_WIN;
  if (trial->__lead >= 0 && trial->__lead < LEAD_FOR_SERIAL)
    return;
  bool serial = trial->__lead > 0;
  int64_t doublings = serial == trial->__serial ? trial->__doublings + 1 : 0;
  *trial = (__pcc_trial){.__serial = serial,
                         .__lead = serial ? LEAD_OF_HOLDER : 0,
                         .__doublings = doublings < MAX_DOUBLINGS ? doublings : MAX_DOUBLINGS};
}

bool __pcc_is_better_serial(__pcc_trial *trial, int threads, int64_t work, int64_t now) {
  if (!trial->__work)
    trial->__rested = -next_delay();
  if (trial->__steps) {
    time_last_entry(trial, now);
    if (trial->__steps % ROUND == 0)
      judge_round(trial);
  }
  trial->__entered_at = now;
  trial->__work = work > 0 ? work : 1;
  if (!trial->__steps &&
      trial->__rested++ < threads * ((int64_t)ENTRIES_PER_THREAD << trial->__doublings))
    return trial->__serial;
  return is_serial_step(trial->__steps++);
}
