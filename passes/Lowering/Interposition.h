/// Legality judges a replaceable callee by the body in this file, which is right wherever clang
/// inlines it. These passes make it right for the calls that are left.

#ifndef PCC_LOWERING_INTERPOSITION_H
#define PCC_LOWERING_INTERPOSITION_H

#include "llvm/IR/PassManager.h"

namespace pcc {

/// Marks C's inline definitions, which the optimiser turns into plain declarations.
///
/// Requires: IR straight from clang.
struct MarkInlineDefinitionsPass : llvm::PassInfoMixin<MarkInlineDefinitionsPass> {
  static llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

/// Keeps a loop serial at run time unless each function that its region calls is this file's own.
///
/// Requires: ClaimForksPass and MarkInlineDefinitionsPass, and that inlining is over.
/// Promises: `__pcc_open` is skipped, as if it had refused, when the dynamic linker has bound one
///           of those calls elsewhere, and always when one needs an inline definition's twin.
struct GuardInterpositionPass : llvm::PassInfoMixin<GuardInterpositionPass> {
  static llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

} // namespace pcc

#endif
