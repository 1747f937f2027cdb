// Keeps threads back while other work has the cores. Once they have lost time, a look at the
// machine's load is cheaper than another lost region. Only the thread that has taken them asks.
#include "runtime.h"

static const int64_t LOOK_INTERVAL = 10 * MILLISECOND;
// A passing process can fill the cores, so that holds threads back only from the second setback on,
// and for longer with each.
static const int64_t FIRST_HOLD = 50 * MILLISECOND;
// With a queue for the cores, each try may also cost the caller a core that it had to itself. The
// other work may have a low priority, though, so tries do not end.
static const int64_t QUEUE_HOLD = 2000 * MILLISECOND;

// Waking a worker for the first regions is slow, and says nothing of the machine.
__pcc_ledger __pcc_machine = {.__credit = 2 * MILLISECOND};
static bool is_suspected;
static int64_t looked_at, held_since;

void __pcc_suspect_load(void) { is_suspected = true; }

static int64_t hold_for(int idle_cores) {
  if (idle_cores < 0)
    return QUEUE_HOLD;
  // Only a pause of all loops lets the workers fall asleep, so that they are not counted.
  bool is_full = !idle_cores && __pcc_machine.__resume_at && __pcc_machine.__setbacks >= 2;
  return is_full ? FIRST_HOLD << (__pcc_machine.__setbacks - 2) : 0;
}

bool __pcc_machine_is_busy(int64_t now) {
  if (__pcc_is_paused(&__pcc_machine, now))
    return true;
  if ((is_suspected || __pcc_machine.__resume_at) && has_passed(LOOK_INTERVAL, looked_at, now)) {
    looked_at = now;
    held_since = held_since ? held_since : now;
    is_suspected = !has_passed(hold_for(__pcc_idle_cores()), held_since, now);
    if (!is_suspected)
      held_since = __pcc_machine.__resume_at = 0;
  }
  return held_since;
}
