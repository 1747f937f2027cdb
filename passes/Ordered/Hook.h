#pragma once

#include "Ordered/Slices.h"

namespace pcc::ordered {

struct Terms {
  const llvm::DILocation *Place; ///< For PCC_STATS and debuggers.
  int64_t FirstTrips;
  bool Insists;
};

/// Writes a loop's stages, and has the original count down to calls of `__pcc_run_ahead`.
///
/// Requires: the header of the loop that was sliced, with the phis that it had then.
/// Promises: the original stays a loop of its own, with one more exit.
void hook(Slices &Loop, llvm::BasicBlock &Header, const Terms &Given);

} // namespace pcc::ordered
