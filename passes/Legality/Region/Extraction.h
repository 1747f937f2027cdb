#ifndef PCC_LEGALITY_EXTRACTION_H
#define PCC_LEGALITY_EXTRACTION_H

#include "Legality/Region/Variables.h"

#include "llvm/Analysis/LoopInfo.h"

namespace pcc {

struct Extraction {
  llvm::Function *Body; ///< In the working module; the caller erases it.
  const llvm::BasicBlock *SourceExit;
  const llvm::DIScope *Scope; ///< Where the loop's condition looks names up.
  /// For a stand-in that the loop's initialiser sets: an observation of that value in Body's entry.
  llvm::DenseMap<const llvm::Value *, llvm::WeakTrackingVH> FirstValues;
  /// Observations of what the loops around this one suggest about their counters. Not facts.
  llvm::SmallVector<llvm::CallInst *> Surroundings;
};

/// Copies a loop into a new function. Throws an obstacle unless its condition is its only way out.
Extraction extract(Variables &Program, llvm::Loop &Source);

} // namespace pcc

#endif
