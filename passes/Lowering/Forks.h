#ifndef PCC_LOWERING_FORKS_H
#define PCC_LOWERING_FORKS_H

#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/PassManager.h"

namespace pcc {

/// While a module is optimised, each of pcc's forks keeps the form that clang gave it:
/// `__pcc_fork_call(run, count, region, captures...)` calls `region(member, unused, captures...)`.
enum : unsigned {
  RunOperand = 0,
  CountOperand = 1,
  RegionOperand = 2,
  FirstCaptureOperand = 3,
  FirstCaptureParameter = 2
};

bool isFork(const llvm::CallBase &Call);

/// The calls that start threads on `F`, if it is a loop that pcc had outlined; otherwise none.
llvm::SmallVector<llvm::CallBase *> forksOf(llvm::Function &F);

/// Takes pcc's parallel regions from OpenMP. They differ from the user's by calling `__pcc_enter`.
///
/// Requires: IR straight from clang, in which `__pcc_launch` dominates each such region's fork.
/// Promises: `isFork` knows those forks, and the run-time library is told how much stack each
///           region and each phase of a nest uses.
/// Never:    touches the user's own regions.
class ClaimForksPass : public llvm::PassInfoMixin<ClaimForksPass> {
public:
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

/// Turns each fork into a call of `__pcc_fork`, with its captures in one structure.
///
/// Requires: ClaimForksPass. It comes last, since constants cannot follow captures any further.
/// Promises: pcc's regions need nothing of an OpenMP library.
class LowerForksPass : public llvm::PassInfoMixin<LowerForksPass> {
public:
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

} // namespace pcc

#endif
