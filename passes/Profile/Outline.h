/// A function's loops and local variables, as the profiler sees them.
#pragma once

#include "IRUtils.h"
#include "runtime/profiler/hooks.h"

#include "llvm/ADT/SmallVectorExtras.h"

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

struct ScalarEdge {
  llvm::Instruction *Source, *Sink;
  pcc_dependence_kind Kind;
  unsigned Zone;
};

/// A stack object, or an argument that is passed in memory.
struct Local {
  llvm::StringRef Name; ///< Empty for a temporary.
  unsigned Line = 0;
  /// A new object starts before this instruction, each time that it runs.
  llvm::Instruction *Birth = nullptr;
  /// If not, `Edges` stand in for the accesses, which need not be recorded.
  bool InShadow = true;
  std::vector<ScalarEdge> Edges;
};

using Locals = llvm::MapVector<llvm::Value *, Local>;

Locals findLocals(const Outline &Code);

/// Whether this is its loop's only store to a variable, and adds an invariant in each iteration.
bool stepsCounter(const Outline &Code, llvm::StoreInst &Store);

} // namespace pcc::profile
