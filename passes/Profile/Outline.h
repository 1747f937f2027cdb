#ifndef PCC_PROFILE_OUTLINE_H
#define PCC_PROFILE_OUTLINE_H

#include "runtime/profiler/hooks.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

#include <vector>

namespace pcc::profile {

struct SourceLoop {
  llvm::Loop *IR;
  const llvm::DILocation *Start;
  llvm::BasicBlock *Body; ///< Runs once in each iteration.
  unsigned Depth;
  const SourceLoop *Parent;
  pcc_range Blocks;
};

/// A function's source loops, and its reachable blocks with those of each loop side by side.
class Outline {
public:
  explicit Outline(llvm::Function &F);

  const SourceLoop *loopOf(const llvm::BasicBlock *Block) const { return Innermost.lookup(Block); }
  unsigned depthOf(const llvm::BasicBlock *Block) const {
    return loopOf(Block) ? loopOf(Block)->Depth : 0;
  }
  /// Whether every iteration that goes on to another runs I, and runs it once.
  bool runsOnceIn(const SourceLoop &L, const llvm::Instruction &I) const;

  llvm::Function &F;
  llvm::DominatorTree Dominators;
  llvm::LoopInfo Nest;
  std::vector<llvm::BasicBlock *> Blocks;
  std::vector<SourceLoop> Loops; ///< Outer before inner.

private:
  void place(llvm::ArrayRef<llvm::BasicBlock *> Members, llvm::Loop *Level,
             const SourceLoop *Around);

  llvm::DenseMap<const llvm::BasicBlock *, const SourceLoop *> Innermost;
};

} // namespace pcc::profile

#endif
