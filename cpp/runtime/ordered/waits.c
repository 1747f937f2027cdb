// How the threads of an attempt wait for one another: briefly awake, then asleep.
#include "ordered.h"

#include <stdatomic.h>

// On an idle machine, nearly every wait ends within two blocks' time.
static const int64_t SPIN = 100 * MICROSECOND;
enum { PAUSES_PER_LOOK = 32 };
enum { FREE, HELD, AWAITED };

// Returns whether the word has changed.
static bool spin_while(_Atomic uint32_t *word, uint32_t value) {
  for (int64_t start = 0;;) {
    for (int pause = 0; pause < PAUSES_PER_LOOK; ++pause) {
      if (*word != value)
        return true;
      __builtin_ia32_pause();
    }
    int64_t now = __pcc_wall_time();
    start = start ? start : now;
    if (has_passed(least(SPIN, __pcc_terms.spin_time), start, now))
      return false;
  }
}

void __pcc_notify(Runner *runner) {
  ++runner->news;
  if (runner->sleeps && atomic_exchange(&runner->sleeps, false))
    wake_sleepers(&runner->news);
}

void __pcc_await_news(Runner *runner, uint32_t seen) {
  if (spin_while(&runner->news, seen))
    return;
  runner->sleeps = true;
  sleep_while(&runner->news, seen);
  runner->sleeps = false;
}

void __pcc_lock_dealing(Attempt *attempt) {
  uint32_t state = FREE;
  while (!atomic_compare_exchange_strong(&attempt->dealing, &state, HELD)) {
    if (!spin_while(&attempt->dealing, state)) {
      while (atomic_exchange(&attempt->dealing, AWAITED) != FREE)
        sleep_while(&attempt->dealing, AWAITED);
      return;
    }
    state = FREE;
  }
}

void __pcc_unlock_dealing(Attempt *attempt) {
  if (atomic_exchange(&attempt->dealing, FREE) == AWAITED)
    KERNEL(SYS_futex, &attempt->dealing, FUTEX_WAKE_PRIVATE, 1);
}
