#pragma once

#include "Ordered/Iteration.h"

#include "llvm/ADT/EquivalenceClasses.h"

namespace pcc::ordered {

/// The addresses of a function's variables. Those that may lead into one variable are a class.
using AddressFamilies = llvm::EquivalenceClasses<const llvm::Value *>;
AddressFamilies familiesOfLocals(const llvm::Function &F);

/// The addresses of an iteration's own variables. Each stage has those variables for itself, so no
/// such address may travel in a log.
///
/// Promises: they serve only to reach the variables, or are compared. Otherwise it throws an
///           obstacle.
class Locals {
public:
  explicit Locals(const Iteration &Copy);

  bool holds(const llvm::Value *V) const { return Addresses.contains(V) || Numbers.contains(V); }
  /// The same for all pointers that may lead into one variable.
  const llvm::Value *familyOf(const llvm::Value *Pointer) const {
    return Addresses.getLeaderValue(Pointer);
  }

private:
  void vetUse(const Iteration &Copy, const llvm::Use &Operand);

  AddressFamilies Addresses;
  llvm::SmallPtrSet<const llvm::Value *, 8> Numbers; ///< As in the vectorizer's tests for overlap.
};

} // namespace pcc::ordered
