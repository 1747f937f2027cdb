#pragma once

#include "Ordered/Objects.h"

namespace pcc::ordered {

/// Which values of an iteration and its subroutines may hold an address in the arena. Blocks that
/// the same iteration has taken from the real heap count as part of it.
///
/// Promises: no other value holds one, as long as the tracks of `Publishing` stores stay clear of
///           those of other objects.
class Provenance {
public:
  explicit Provenance(const Iteration &Copy);

  bool mayBeInArena(const llvm::Value *V) const { return of(V) & InArena; }
  bool mayBeElsewhere(const llvm::Value *V) const { return of(V) & Elsewhere; }
  /// Whether it is worked out from the address of a variable, with no load on the way.
  bool showsVariable(const llvm::Value *V) const { return of(V) & OfVariable; }

  /// The iteration's stores that may put such an address into the program's memory.
  llvm::SmallSetVector<llvm::StoreInst *, 4> Publishing;

private:
  enum : unsigned { InArena = 1, Elsewhere = 2, OfVariable = 4, Anywhere = InArena | Elsewhere };
  unsigned of(const llvm::Value *V) const;
  void add(const llvm::Value *V, unsigned More);
  void visit(llvm::Instruction &I);
  void visitCall(llvm::CallBase &Call);
  bool mayHoldAddress(const llvm::Value *Pointer) const;
  void storeAddressAt(const llvm::Value *Pointer);
  bool mayFollow(const llvm::LoadInst &Load, const llvm::StoreInst &Store);

  const Iteration &Copy;
  Objects Names;
  llvm::LoopInfo Loops;
  llvm::DenseMap<const llvm::BasicBlock *, unsigned> Order;
  /// A function stands for its result.
  llvm::DenseMap<const llvm::Value *, unsigned> Known;
  llvm::SmallPtrSet<const llvm::Value *, 8> Holders; ///< Variables that may hold such an address.
  bool HasChanged = false;
};

/// An address mostly travels whole, or as bytes.
bool isFitForAddress(const llvm::Type *Of);
/// The objects into which a pointer may lead, without null.
llvm::SmallVector<llvm::Value *, 2> sourcesOf(const llvm::Value *Pointer);
/// Whether it is a variable on the stack.
bool isOnStack(const llvm::Value *Pointer);

} // namespace pcc::ordered
