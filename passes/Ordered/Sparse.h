#pragma once

#include "Ordered/Staging.h"

namespace pcc::ordered {

/// An innermost loop whose ordered effects all lie under one condition, as with a cut-off.
///
/// The body logs only the trips that reach `Effects`, and the loop's end. The later stage takes one
/// fixed way through `Effects` for each of the first, and one around it for the second.
///
/// Promises: a trip that passes `Effects` by changes nothing of that stage's.
struct SparseLoop {
  /// Whether the block is in the loop, but not under the condition.
  bool skips(const llvm::BasicBlock *Block) const { return Skipped.contains(Block); }

  const llvm::Loop *Of;
  int Stage;
  llvm::BasicBlock *Effects;
  llvm::SmallPtrSet<const llvm::BasicBlock *, 4> Skipped = {};
  /// For each branch among those: its condition in a trip that has effects, and at the end.
  llvm::MapVector<llvm::BranchInst *, std::pair<bool, bool>> Ways = {};
  /// The values from skipped blocks that the effects need. They are logged at `Effects`.
  llvm::SmallSetVector<llvm::Instruction *, 4> Needed = {};
};

std::optional<SparseLoop> asSparse(const llvm::Loop &L, Analyses &Known, const Locals &Own,
                                   const Staging &Stages);

} // namespace pcc::ordered
