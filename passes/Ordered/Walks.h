/// A *walk* is a cursor that an inner loop only moves forward, by steps that depend on data: a
/// search for a sentinel, or one side of a merge.
#pragma once

#include "Ordered/Iteration.h"

namespace pcc::ordered {

/// Where an offset is least and greatest in a loop.
struct WalkEnds {
  const llvm::SCEV *First; ///< In the preheader.
  llvm::SmallVector<std::pair<llvm::BasicBlock *, const llvm::SCEV *>, 2> Lasts; ///< In each exit.
};

/// Nothing unless the offset grows with one walk of the loop, and with nothing else. It adds
/// phis to the exits.
std::optional<WalkEnds> endsOfWalk(const llvm::SCEV *Offset, const llvm::Loop &L, Analyses &Known);

} // namespace pcc::ordered
