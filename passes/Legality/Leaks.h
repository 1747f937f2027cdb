#ifndef PCC_LEGALITY_LEAKS_H
#define PCC_LEGALITY_LEAKS_H

#include "Region.h"

namespace pcc {

/// Throws an obstacle if the address of an iteration's own variable, or a number made from it,
/// outlasts the iteration. It is the same in every serial iteration, but each thread has a stack.
void refuseLeakedLocals(const Region &Where);

} // namespace pcc

#endif
