// The order of commits. It is alone in its file so that a test can replace it at link time.
#include "ordered.h"

Block *__pcc_next_to_commit(Attempt *attempt) {
  Place *place = place_of(attempt, attempt->turn);
  return place->is_ready ? place->block : NULL;
}
