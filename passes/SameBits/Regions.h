#ifndef PCC_SAMEBITS_REGIONS_H
#define PCC_SAMEBITS_REGIONS_H

#include "Lowering/Forks.h"

#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/PassManager.h"

namespace pcc {

/// If this is a value that a region's only fork passes, the parameter that receives it.
llvm::Argument *capturingParameter(const llvm::Use &Passed);

/// Compiles a region for the function with a `target` attribute that its fork was inlined into, as
/// the serial loop is.
///
/// Requires: ClaimForksPass, and that inlining is over.
struct InheritTargetsPass : llvm::PassInfoMixin<InheritTargetsPass> {
  static llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &MAM);
};

/// Gives each region the constants that its fork passes, as inlining would give a serial loop.
///
/// Requires: ClaimForksPass.
/// Promises: each fork has its own copy of the region, and `Simplify` runs on each that gained a
///           constant.
/// Never:    touches the user's own regions, whose bits must stay those of plain clang.
class CarryConstantsPass : public llvm::PassInfoMixin<CarryConstantsPass> {
public:
  CarryConstantsPass() = default;
  explicit CarryConstantsPass(llvm::FunctionPassManager Simplify) : Simplify(std::move(Simplify)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &MAM);

private:
  llvm::FunctionPassManager Simplify;
};

} // namespace pcc

#endif
