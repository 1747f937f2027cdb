// Threads that come and go compete for the workers, with jobs of every size and schedule, and with
// pauses in which the workers fall asleep. Each iteration runs once, and sees the region before it.
// The library is built with ThreadSanitizer here and without its hints, so its atomics are judged.
// RUN: %clang -O1 -g -fsanitize=thread -D__tsan_acquire=no_acquire -D__tsan_release=no_release \
// RUN:   %s %runtime-sources -o %t.tsan
// RUN: %clang -O1 %s %runtime -o %t
// RUN: env OMP_NUM_THREADS=3 %t.tsan 150 && env OMP_NUM_THREADS=64 %t.tsan 30
// RUN: env OMP_NUM_THREADS=2 %t 1500 && env OMP_NUM_THREADS=64 %t 150
// RUN: env OMP_NUM_THREADS=64 OMP_WAIT_POLICY=passive %t 150
#include "pcc_nest.h"
#include "runtime.h"

#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST = 300, CALLERS = 3, GENERATIONS = 4, MUCH = 1 << 30 };
static int rounds;
static _Atomic long by_workers;

typedef struct {
  pthread_t caller;
  long cells[MOST], expected[MOST], total;
} Data;

static void advance(Data *data, long trip) {
  data->cells[trip] = data->cells[trip] * 3 % 1009 + 1;
  if (!pthread_equal(pthread_self(), data->caller))
    __c11_atomic_fetch_add(&by_workers, 1, __ATOMIC_RELAXED);
}

static void run_blocks(__pcc_member *member, void *data) {
  for (const __pcc_share *own; (own = __pcc_next_block(member));)
    for (long trip = own->__first; trip < own->__first + own->__trips; ++trip) {
      advance(data, trip);
      *(long *)__pcc_buffer(member, 0, own->__number) += trip;
      errno = (int)trip + 1;
    }
}

static void run_stage(void *data, const __pcc_stretch *part, __pcc_turn turn) {
  long from = part->__from, to = part->__to;
  __pcc_await(turn, 1);
  for (long trip = from; trip <= to; ++trip) {
    advance(data, trip);
    ((Data *)data)->total += trip;
  }
  errno = (int)to + 1;
  __pcc_reach(turn, 1);
}

static void *call(void *seed) {
  static const int schedules[] = {0, __pcc_cyclic, __pcc_dynamic, __pcc_guided};
  unsigned random = (unsigned)(long)seed;
  Data data = {pthread_self()};
  for (int round = 0; round < rounds; ++round) {
    __pcc_site site = {0};
    long trips = 2 + rand_r(&random) % (MOST - 1), stack = rand_r(&random) % 8 ? 0 : 100000;
    int forced = rand_r(&random) % 4 ? 0 : __pcc_forced;
    data.total = 0;
    if (round % 5 == 4) {
      __pcc_run_phase(&site, run_stage, &data, &(__pcc_stretch){0, trips - 1, 1}, 1, 7,
                      __pcc_pipeline, MUCH, forced, stack);
    } else {
      int flags = schedules[rand_r(&random) % 4] | forced | __pcc_fixed;
      __pcc_region *region = __pcc_open(&site, trips, MUCH, flags);
      assert(__pcc_reduced(region, (long)&data.total, 0, 8, 8, __pcc_signed, __pcc_add));
      assert(__pcc_launch(region, 0, stack));
      __pcc_fork(region, run_blocks, &data);
      __pcc_close(region);
      assert(errno == trips);
    }
    assert(data.total == trips * (trips - 1) / 2);
    for (long trip = 0; trip < MOST; ++trip) {
      if (trip < trips)
        data.expected[trip] = data.expected[trip] * 3 % 1009 + 1;
      assert(data.cells[trip] == data.expected[trip]);
    }
    if (rand_r(&random) % 64 == 0)
      usleep(rand_r(&random) % 1500);
  }
  return NULL;
}

int main(int argc, char **argv) {
  rounds = atoi(argv[1]);
  for (long generation = 0; generation < GENERATIONS; ++generation) {
    pthread_t callers[CALLERS];
    for (long each = 0; each <= generation % CALLERS; ++each)
      assert(!pthread_create(&callers[each], NULL, call, (void *)(generation * CALLERS + each)));
    for (long each = 0; each <= generation % CALLERS; ++each)
      pthread_join(callers[each], NULL);
    assert(__pcc_worker_count() == 0 && "workers end with the thread that started them");
  }
  assert(by_workers > rounds);
}
