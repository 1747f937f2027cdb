// A loop keeps or loses its threads by what they do to the time from one entry to the next.
// RUN: %clang %s %runtime -o %t && %t
#include "runtime.h"

#include <assert.h>

enum { ENTRIES = 20000, WORK = 100000 };
static int64_t now;

static int64_t work = WORK;

static bool is_serial(__pcc_trial *trial, int threads) {
  __pcc_region region = {.estimate = work, .work = work, .opened_at = now};
  return __pcc_rival_runs(trial, threads, &region);
}

// `rhythm` is the length of a pattern of the program's own, half of which is three times as slow.
static int serial_entries(__pcc_trial *trial, int threads, int threaded, int serial, int rhythm) {
  int count = 0;
  for (int entry = 0; entry < ENTRIES; ++entry) {
    bool lost = is_serial(trial, threads);
    count += lost;
    now += (lost ? serial : threaded) * (entry % rhythm < rhythm / 2 ? 3 : 1);
  }
  return count;
}

int main(void) {
  __pcc_trial trial = {0};
  assert(serial_entries(&trial, 2, 500, 1000, 1) < ENTRIES / 200);
  assert(serial_entries(&trial, 2, 1100, 1000, 1) > ENTRIES * 9 / 10);
  assert(serial_entries(&trial, 2, 900, 1000, 1) < ENTRIES / 10 && "the threads come back");
  assert(serial_entries(&(__pcc_trial){0}, 64, 20, 1000, 1) * 50 < ENTRIES / 50);
  for (int rhythm = 2; rhythm <= 40; ++rhythm)
    assert(serial_entries(&(__pcc_trial){0}, 2, 900, 1000, rhythm) < ENTRIES / 50);

  __pcc_trial first = {0}, second = {0};
  for (int entry = 0; entry < ENTRIES; ++entry) {
    int serial = is_serial(&first, 2) + is_serial(&second, 2);
    assert(serial < 2 && "neighbours take turns");
    now += 1000 + 500 * serial;
  }

  work = 3 * MILLISECOND;
  trial = (__pcc_trial){0};
  for (int entry = 0; entry < 80; ++entry)
    now += is_serial(&trial, 2) ? MILLISECOND / 4 : MILLISECOND / 2;
  assert(trial.__rival_holds && "a long copy that loses to the original is soon given up");
}
