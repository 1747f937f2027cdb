/// Undoes those copies of regions that have gained nothing of their own.
#pragma once

#include "llvm/IR/PassManager.h"

namespace pcc {

/// Has forks share a region again where their copies are still alike, so that it is vectorised and
/// its code is generated once.
///
/// Requires: the last CarryConstantsPass.
/// Never:    joins regions that differ in an instruction, an attribute, an alias fact or a
/// position.
struct ShareRegionsPass : llvm::PassInfoMixin<ShareRegionsPass> {
  static llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &MAM);
};

} // namespace pcc
