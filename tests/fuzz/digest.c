// Random numbers and the digest, for the programs that run generated cases.
#include "digest.h"

#include <math.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

// The wall clock is only for deadlocks, since a busy machine stretches it.
enum { PROCESSOR_LIMIT_S = 30, WALL_LIMIT_S = 300 };

uint64_t digest;
static uint64_t random_state;

void limit_time(void) {
  setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = PROCESSOR_LIMIT_S}, NULL);
  alarm(WALL_LIMIT_S);
}

void begin_case(int number) {
  limit_time();
  random_state = digest = number;
}

uint64_t random_bits(void) {
  uint64_t x = random_state += 0x9e3779b97f4a7c15u;
  x = (x ^ x >> 32) * 0xd6e8feb86659fd93u;
  x = (x ^ x >> 32) * 0xd6e8feb86659fd93u;
  return x ^ x >> 32;
}

int below(int limit) { return random_bits() % limit; }

void show_integer(unsigned long value) {
  digest = (digest ^ value) * 0x2545f4914f6cdd1du;
  digest ^= digest >> 29;
}

void show_bytes(const void *bytes, size_t size) {
  const unsigned char *next = bytes;
  for (uint64_t word; size >= sizeof word; size -= sizeof word, next += sizeof word) {
    memcpy(&word, next, sizeof word);
    show_integer(word);
  }
  while (size--)
    show_integer(*next++);
}

// Clang itself does not keep a NaN's sign from one build to the next.
void show_real(double value) {
  value = isnan(value) ? NAN : value;
  show_bytes(&value, sizeof value);
}

void shuffle(int *values, int count) {
  for (int i = count - 1; i > 0; i--) {
    int other = below(i + 1), kept = values[i];
    values[i] = values[other];
    values[other] = kept;
  }
}
