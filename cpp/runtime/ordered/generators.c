// Takes back the numbers that a head has drawn from glibc's generators. One thread at a time runs
// or undoes a head.
#include "elf_tables.h"
#include "ordered.h"

#include <stdlib.h>
#include <string.h>

// Weak references add nothing to a static link, and are not taken for the program's own imports.
#pragma weak drand48
#pragma weak erand48
#pragma weak jrand48
#pragma weak lrand48
#pragma weak mrand48
#pragma weak nrand48
#pragma weak rand
#pragma weak rand_r
#pragma weak random
#pragma weak seed48
#pragma weak setstate

// `setstate` returns the table that it leaves. In its first word it has stored five times the
// position, plus the type. These are the words in a table of each type.
static const uint8_t TABLE_WORDS[] = {2, 8, 16, 32, 64};
enum { TYPES = sizeof TABLE_WORDS };
static int32_t spare_table[2];

static struct drand48_data *rand48_state;

// A program with a table of its own could see its first word change.
static bool can_rewind_random(void) {
  return __pcc_is_glibcs(rand) && __pcc_is_glibcs(random) && __pcc_is_glibcs(setstate) &&
         !__pcc_is_imported("initstate setstate");
}

static uint64_t rand48_after(uint16_t start) {
  uint16_t number[3] = {start, 0, 0};
  nrand48(number);
  return number[0] | (uint64_t)number[1] << 16 | (uint64_t)number[2] << 32;
}

// `seed48` returns a part of glibc's state, and overwrites it, which its other callers could see.
// It also resets the factor and the addend that `lcong48` may have set, so they are measured first.
static bool find_rand48_state(void) {
  if (!__pcc_is_glibcs(drand48) || !__pcc_is_glibcs(lrand48) || !__pcc_is_glibcs(mrand48) ||
      !__pcc_is_glibcs(nrand48) || !__pcc_is_glibcs(seed48) || __pcc_is_imported("seed48"))
    return false;
  uint64_t addend = rand48_after(0), factor = (rand48_after(1) - addend) & 0xFFFFFFFFFFFF;
  char *old_number = (char *)seed48((uint16_t[3]){0});
  rand48_state = (struct drand48_data *)(old_number - offsetof(struct drand48_data, __old_x));
  memcpy(rand48_state->__x, old_number, sizeof rand48_state->__x);
  rand48_state->__a = factor;
  rand48_state->__c = addend;
  return true;
}

// The first call of the `erand48` family sets up a factor that all threads then read.
static bool can_pass_seeds(void) {
  if (!__pcc_is_glibcs(rand_r) || !__pcc_is_glibcs(erand48) || !__pcc_is_glibcs(nrand48) ||
      !__pcc_is_glibcs(jrand48))
    return false;
  rand48_after(0);
  return true;
}

bool __pcc_can_rewind_generators(int64_t flags) {
  // Another thread may be the only one that draws, since the loop's draws may never be reached.
  if (flags & (__pcc_draws_random | __pcc_draws_rand48) && __pcc_has_other_threads())
    return false;
  static int64_t examined, rewindable;
  int64_t wanted = flags & (__pcc_draws_random | __pcc_draws_rand48 | __pcc_passes_seeds);
  int64_t fresh = wanted & ~examined;
  examined |= wanted;
  // In a static link, nothing tells glibc's functions from the program's.
  if (fresh & __pcc_draws_random && !__pcc_is_static() && can_rewind_random())
    rewindable |= __pcc_draws_random;
  if (fresh & __pcc_draws_rand48 && !__pcc_is_static() && find_rand48_state())
    rewindable |= __pcc_draws_rand48;
  if (fresh & __pcc_passes_seeds && !__pcc_is_static() && can_pass_seeds())
    rewindable |= __pcc_passes_seeds;
  return !(wanted & ~rewindable);
}

static size_t table_size(const int32_t *table) {
  return TABLE_WORDS[*table % TYPES] * sizeof *table;
}

void __pcc_save_generators(Generators *saved, int64_t flags) {
  if (flags & __pcc_draws_random) {
    char *table = setstate((char *)spare_table);
    memcpy(saved->random, table, table_size((const int32_t *)table));
    setstate(table);
  }
  if (flags & __pcc_draws_rand48)
    memcpy(saved->rand48, rand48_state->__x, sizeof saved->rand48);
}

void __pcc_rewind_generators(const Generators *saved, int64_t flags) {
  if (flags & __pcc_draws_random) {
    char *table = setstate((char *)spare_table);
    memcpy(table, saved->random, table_size(saved->random));
    setstate(table);
  }
  if (flags & __pcc_draws_rand48)
    memcpy(rand48_state->__x, saved->rand48, sizeof saved->rand48);
}
