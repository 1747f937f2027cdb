#pragma once

#include "Ordered/Memory.h"

#include "llvm/ADT/BitVector.h"

namespace pcc::ordered {

/// Whether it is a division or a root that the code generator skips if a select discards it. It
/// then raises no flag, so the two must stay together.
bool mayBeSkipped(const llvm::Value &V);

/// What each instruction of an iteration needs: its operands, the branches that lead to it, and the
/// writes to the locals that it reads. A set of instructions is a bit for each of `All`.
class Dependences {
public:
  Dependences(const Iteration &Copy, Analyses &Known, const Locals &Own);

  unsigned numberOf(const llvm::Value *I) const { return Numbers.at(I); }
  llvm::BitVector none() const { return llvm::BitVector(All.size()); }
  /// The branches that decide whether the block runs.
  llvm::ArrayRef<llvm::Instruction *> controlOf(const llvm::BasicBlock *Block) const;
  /// Those that decide whether I runs, and for a phi which value it takes.
  llvm::SmallVector<llvm::Instruction *> branchesFor(const llvm::Instruction &I) const;
  llvm::SmallVector<llvm::Instruction *> writesFor(llvm::Instruction &I) const;

  /// Makes each of these depend on all the others, so that they end up in one stage.
  void tie(llvm::ArrayRef<llvm::Instruction *> Members);
  /// Each result includes the instructions given.
  llvm::BitVector ancestors(const llvm::BitVector &Of) const { return closure(Of, Before); }
  llvm::BitVector descendants(const llvm::BitVector &Of) const { return closure(Of, After); }

  std::vector<llvm::Instruction *> All; ///< In reverse post-order.

private:
  using Edges = std::vector<llvm::SmallVector<unsigned, 3>>;
  void add(const llvm::Value *First, const llvm::Value *Then);
  static llvm::BitVector closure(llvm::BitVector Set, const Edges &Next);

  const Iteration *Copy;
  const Locals *Own;
  const llvm::BasicBlock *Header;
  llvm::DenseMap<const llvm::Value *, unsigned> Numbers;
  llvm::DenseMap<const llvm::BasicBlock *, llvm::SmallVector<llvm::Instruction *, 2>> Control;
  llvm::DenseMap<const llvm::Value *, llvm::SmallVector<llvm::Instruction *>> LocalWrites;
  Edges Before, After;
};

} // namespace pcc::ordered
