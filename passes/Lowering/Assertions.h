#ifndef PCC_LOWERING_ASSERTIONS_H
#define PCC_LOWERING_ASSERTIONS_H

#include "llvm/IR/PassManager.h"

namespace pcc {

/// Makes a thread whose assertion fails wait for the iterations before its own, so that the one
/// failure reported is the one that the serial loop would have met.
///
/// Requires: ClaimForksPass, and that inlining is over, since the added calls would sway it.
/// Never:    adds an instruction to a path on which the assertions hold.
struct OrderAssertionsPass : llvm::PassInfoMixin<OrderAssertionsPass> {
  static llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

} // namespace pcc

#endif
