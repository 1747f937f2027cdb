#ifndef PCC_LEGALITY_LEAKS_H
#define PCC_LEGALITY_LEAKS_H

#include "Legality/Region/Region.h"

namespace pcc {

constexpr uint64_t PageBytes = 4096;

/// Throws an obstacle if the address of an iteration's own variable outlasts the iteration, or
/// counts as a number. It is the same in every serial iteration, but each thread has a stack.
void refuseLeakedLocals(const Region &Where);

} // namespace pcc

#endif
