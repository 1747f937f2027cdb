/// Follows the value that a slot brings into an iteration, for as long as nothing overwrites it.

#pragma once

#include "Legality/Threading.h"

namespace pcc {

class Flow {
public:
  Flow(LoopContext &Q, const Slot &S);

  bool carries(const llvm::Value *V) const { return Carriers.contains(V); }
  /// Whether the old value is only passed on, never read.
  bool isWriteOnly() const { return readers().empty(); }

  /// Whether each iteration ends with both slots holding new values from the same place, or
  /// neither.
  bool isInStepWith(const Flow &Other) const;

  /// An instruction that may read the old value; null if there is none.
  llvm::Instruction *exposedRead();
  /// After `exposedRead`: a guard under which nothing reads it; null if none is worth having.
  Expr guardAgainstReads();
  /// After `exposedRead`: whether ordinary inputs lead to such a read. They need not, if it takes
  /// data that passes by several writes, or by one that goes with a test before the read.
  bool isReadShown();
  /// The conditions under which the old value is read or overwritten, if it is read at all.
  llvm::SmallVector<Expr> grounds();
  /// A condition on the outermost counter under which an iteration is sure to write the slot.
  Expr surelyWritten() { return overwritten(S.next()); }
  /// The bits of a value that none of the writes stores.
  std::optional<Int> neverStored();

private:
  struct Write {
    llvm::Value *Stored;
    llvm::BasicBlock *From;
  };
  /// Where new values join the old one.
  llvm::SmallVector<Write> writes() const;
  llvm::SmallVector<llvm::Use *> readers() const;
  bool isExposed(llvm::Use &Read);
  Expr overwritten(llvm::Value *V);
  Expr overwrittenAt(llvm::PHINode &Phi);

  LoopContext &Q;
  const Slot &S;
  llvm::SmallSetVector<const llvm::Value *, 8> Carriers;
  llvm::DenseMap<llvm::Value *, Expr> Overwritten;
  bool Restored = false;
};

} // namespace pcc
