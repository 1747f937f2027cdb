/// What an access covers in all trips of a loop, so that one test in front of that can serve.
#pragma once

#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

namespace pcc::ordered {

/// Its ends are integers. If the step is no constant, they are the first trip's, and the range goes
/// on by the product of `Trips` and `Step`.
struct LoopRange {
  const llvm::SCEV *Low, *High, *Trips = nullptr, *Step = nullptr;
};

/// Empty unless the range can be worked out in the loop's preheader. It is `Exact` if it must
/// neither pass an early exit nor have a variable step.
std::optional<LoopRange> rangeIn(const llvm::Loop &L, llvm::Value *Address, llvm::Value *Bytes,
                                 bool Exact, llvm::SCEVExpander &Expander);

} // namespace pcc::ordered
