#ifndef PCC_LOWERING_ALIGNMENT_H
#define PCC_LOWERING_ALIGNMENT_H

#include "llvm/IR/PassManager.h"

namespace pcc {

/// Starts the innermost loops of regions and restructured nests on a cache line. They are known to
/// be hot, and where a short one happens to land can change its speed by a third.
///
/// Requires: that loops have their final form, and that LowerForksPass has not run.
/// Never:    touches the user's own copy of a loop.
struct AlignLoopsPass : llvm::PassInfoMixin<AlignLoopsPass> {
  static llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &MAM);
};

} // namespace pcc

#endif
