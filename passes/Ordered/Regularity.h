/// A loop is *regular* if all iterations take the same paths to their accesses, and each address
/// only moves on by a fixed step. What one iteration touches then tells what all of them do.
#pragma once

#include "Ordered/Dependences.h"

namespace pcc::ordered {

class Regularity {
public:
  /// How a value differs from the one at the same point of the iteration before.
  enum Kind : uint8_t {
    Same,   ///< A comparison of linear values is that only for some iterations.
    Linear, ///< By a step that is the same. So is a widened value only for some iterations.
    Any
  };

  /// Nothing unless the loop is regular, and its iterations seem to be independent.
  static std::optional<Regularity> of(const Iteration &Copy, Analyses &Known, const Memory &Shared,
                                      const Dependences &Needs);

  Kind kindOf(const llvm::Value *V) const { return Kinds.lookup(V); }

  /// The accesses that are not proved apart from all writes, and the writes.
  llvm::SmallVector<const Access *> Inspected;
  /// What decides where those go and whether they run, and the ways out.
  llvm::BitVector Slice;

private:
  void classify(Analyses &Known, const Memory &Shared, const Dependences &Needs);
  Kind resultOf(llvm::Instruction &I, Analyses &Known) const;
  bool seemsToMove(const Group &G, const llvm::Loop &Top) const;

  llvm::DenseMap<const llvm::Value *, Kind> Kinds;
};

/// The bits that a mask keeps, if it stands for a narrowing and a widening. Otherwise 0.
unsigned bitsKeptBy(const llvm::Instruction &Mask);

} // namespace pcc::ordered
