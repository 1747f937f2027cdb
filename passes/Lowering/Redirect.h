#ifndef PCC_LOWERING_REDIRECT_H
#define PCC_LOWERING_REDIRECT_H

#include "llvm/IR/PassManager.h"

namespace pcc {

/// Makes the callees of a threaded loop use a block's own copy of a global.
///
/// `__pcc_redirect("symbol", size, copy)` holds for the rest of its block of iterations. Each
/// function that is called from there, and names the global or calls one that does, is replaced by
/// a clone that takes the copy as one more argument. `__pcc_address_of("symbol")` becomes the
/// global's address, for a static variable that has no name at the loop.
///
/// Requires: unoptimised IR, in which no such loop can reach itself.
/// Never:    changes the original functions, so the serial loop runs as it did.
struct RedirectPass : llvm::PassInfoMixin<RedirectPass> {
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

} // namespace pcc

#endif
