// Linked into pcc's build with -Wl,--wrap, to show that the fuzzer notices a commit out of order.
// When the next two blocks are both ready, the later one goes first.
#define _GNU_SOURCE
#include "ordered.h"

Block *__real___pcc_next_to_commit(Attempt *attempt);

static bool has_finished(const Place *place) {
  return place->is_ready && !place->block->stop.cause;
}

Block *__wrap___pcc_next_to_commit(Attempt *attempt) {
  Place *first = place_of(attempt, attempt->turn), *second = place_of(attempt, attempt->turn + 1);
  if (has_finished(first) && has_finished(second) && first->block->number < second->block->number) {
    Block *oldest = first->block;
    first->block = second->block;
    second->block = oldest;
  }
  return __real___pcc_next_to_commit(attempt);
}
