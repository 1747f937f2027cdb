#pragma once

#include "SameBits/FoldLog.h"

#include "llvm/IR/PassInstrumentation.h"

namespace pcc {

/// Follows the operations of Operations.h through the optimiser, and logs what becomes of them.
///
/// LLVM announces no fold, so each operation is looked at again after every pass that changed its
/// function. Value handles show what replaced it. A copy that is made and folded within one pass,
/// by inlining or unrolling, has no handle; it is seen by a witness, a debug record of the result
/// and inputs, which LLVM copies and updates along with it.
///
/// Requires: debug locations.
/// Promises: no witness is left after `finish`.
/// Never:    changes what the optimiser does, which neither handles nor debug records can.
class FoldWatcher {
public:
  void attach(llvm::PassInstrumentationCallbacks &Callbacks);
  void start(llvm::Module &M);
  /// Keeps the passes after inlining from each function in which they could change no log.
  void skipUnwatched(llvm::Module &M);
  /// With `Plain`, the log of clang's own compile, first rounds each product that was rounded there
  /// and whose constants did not get through here.
  const FoldLog &finish(llvm::Module &M, llvm::FunctionAnalysisManager &FAM, bool BeforeLink,
                        const FoldLog *Plain);

private:
  struct Watch {
    const llvm::DILocation *At;
    llvm::StringRef Kind;
    const llvm::Instruction *Original; // only compared, since it may be gone
    llvm::WeakTrackingVH Result;
    llvm::SmallVector<llvm::WeakTrackingVH, 3> Inputs;
  };
  struct PerFunction : llvm::ValueMapConfig<llvm::Function *> {
    enum { FollowRAUW = false };
  };
  /// An operation has several source places once equal ones are merged.
  using Places =
      llvm::MapVector<llvm::Instruction *, llvm::SmallSetVector<const llvm::DILocation *, 1>>;

  void afterPass(llvm::StringRef Pass, const llvm::Any &Unit);
  /// Logs the folds since the last look, drops all watches, and returns the operations left.
  Places collect(llvm::Function &F);
  /// Whether a look would find no fold, and put back the watches and witnesses that are there.
  bool isAsLeft(llvm::Function &F);
  void look(llvm::Function &F);

  bool Started = false;
  llvm::Function *Unrolling = nullptr;
  llvm::ValueMap<llvm::Function *, std::vector<Watch>, PerFunction> Watches;
  FoldLog Log;
};

} // namespace pcc
