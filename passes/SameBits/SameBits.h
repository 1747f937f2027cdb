/// The passes that give a threaded loop the bits of the serial one.
#pragma once

#include "Lowering/Lowering.h"

namespace pcc {

/// Adds to clang's pipeline what keeps the bits of outlined loops. `opt` also gets the pipeline
/// `pcc-carry-constants`. See docs/internals/same-bits.md.
void registerFoldingPasses(llvm::PassBuilder &Builder);

/// If this is a value that a region's only fork passes, the parameter that receives it.
llvm::Argument *capturingParameter(const llvm::Use &Passed);

/// Compiles a region for the function with a `target` attribute that its fork was inlined into, as
/// the serial loop is.
///
/// Requires: ClaimForksPass, and that inlining is over.
struct InheritTargetsPass : llvm::PassInfoMixin<InheritTargetsPass> {
  static llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &MAM);
};

/// Gives each region the constants that its fork passes, as inlining would give a serial loop, and
/// all else that is known there of its captures. With `Simplify`, inlining must be over.
///
/// Requires: ClaimForksPass.
/// Promises: each fork has its own copy of the region, and `Simplify` runs on each that gained a
///           constant or an alias fact.
/// Never:    touches the user's own regions, whose bits must stay those of plain clang.
class CarryConstantsPass : public llvm::PassInfoMixin<CarryConstantsPass> {
public:
  CarryConstantsPass() = default;
  explicit CarryConstantsPass(llvm::FunctionPassManager Simplify) : Simplify(std::move(Simplify)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &MAM);

private:
  bool isAfterInlining() const { return !Simplify.isEmpty(); }

  llvm::FunctionPassManager Simplify;
};

/// Replaces loads of those parts of a local that only ever hold one constant. LLVM would, had the
/// local's address not gone to a fork, as that of a struct, an array or a `long double` does.
///
/// Requires: each region has one fork.
/// Promises: adds each function that it changed to `Changed`.
/// Never:    replaces a load if anything that it cannot follow might write the local.
void forwardLocalConstants(llvm::AllocaInst &Local, llvm::SetVector<llvm::Function *> &Changed);

/// Keeps the inliner from charging a function for its guards and forks, which small instances of
/// its loops never reach. A helper that clang would inline into a hot loop then still is.
///
/// Requires: the function is simplified, and its callers are not yet.
struct DiscountRegionsPass : llvm::PassInfoMixin<DiscountRegionsPass> {
  static llvm::PreservedAnalyses run(llvm::Function &F, llvm::FunctionAnalysisManager &FAM);
};

} // namespace pcc
