#ifndef PCC_SAMEBITS_INLINING_H
#define PCC_SAMEBITS_INLINING_H

#include "llvm/IR/PassManager.h"

namespace pcc {

/// Keeps the inliner from charging a function for its guards and forks, which small instances of
/// its loops never reach. A helper that clang would inline into a hot loop then still is.
///
/// Requires: the function is simplified, and its callers are not yet.
struct DiscountRegionsPass : llvm::PassInfoMixin<DiscountRegionsPass> {
  static llvm::PreservedAnalyses run(llvm::Function &F, llvm::FunctionAnalysisManager &FAM);
};

} // namespace pcc

#endif
