#ifndef PCC_LEGALITY_BUFFERS_H
#define PCC_LEGALITY_BUFFERS_H

#include "Subscripts.h"

namespace pcc {

/// Plans a buffer if the group is scratch space or an array of accumulators.
///
/// Throws an obstacle where it is one of these, and yet something else stands in the way.
bool giveEachThreadACopy(Inquiry &Q, const Group &G, const Subscripts &Layout);

} // namespace pcc

#endif
