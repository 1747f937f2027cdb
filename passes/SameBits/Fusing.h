#ifndef PCC_SAMEBITS_FUSING_H
#define PCC_SAMEBITS_FUSING_H

#include "llvm/IR/PassManager.h"

namespace pcc {

/// Makes each multiply-add that may be fused one that must be, for a device whose host fuses.
///
/// Requires: to run before any optimisation.
/// Promises: the same single rounding on any target, and whatever inputs become known.
/// Never:    fuses a product and a sum that clang's front end left apart.
struct FuseProductsPass : llvm::PassInfoMixin<FuseProductsPass> {
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
};

} // namespace pcc

#endif
