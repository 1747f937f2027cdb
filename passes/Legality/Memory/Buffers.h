#ifndef PCC_LEGALITY_BUFFERS_H
#define PCC_LEGALITY_BUFFERS_H

#include "Legality/Memory/Subscripts.h"

namespace pcc {

/// Plans a buffer if the group is scratch space or an array of accumulators.
///
/// Throws an obstacle where it is one of these, and yet something else stands in the way.
bool giveEachThreadACopy(LoopContext &Q, const Group &G, const Subscripts &Layout);

/// Plans a copy of the whole variable, for the case that a run shows it to be scratch space.
///
/// `Shown` is the dependence that there is without a copy. Throws one that a copy leaves.
bool supposeScratch(LoopContext &Q, const Group &G, const Subscripts &Layout,
                    const std::optional<Obstacle> &Shown);

} // namespace pcc

#endif
