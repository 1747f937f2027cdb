#pragma once

#include "Legality/Threading.h"

namespace pcc {

struct Access {
  llvm::Instruction *At; ///< Null for a slot's own storage.
  llvm::Value *Pointer;
  Expr Offset, Size;
  Expr Domain; ///< With the outermost counter's bound.
  bool Writes;
  bool Trusted; ///< The evaluator has used its value as one that the loop does not change.
  const llvm::DILocation *Place;

  /// Whether it is a call of unseen code, which may do anything with the pointer, or nothing.
  bool isLoan() const;
};

/// The accesses that are made from one pointer.
struct Group {
  enum class Use { Shared, Copied, Inspected };

  Expr Base;
  std::vector<Access> Accesses = {};
  std::vector<Access> Merged = {};
  Use Treatment = Use::Shared;
  bool IsPipelined = false; ///< Iterations share its bytes, in an order that a pipeline keeps.
  Expr Owner = {};          ///< Of its claims, if that is not the iteration.

  bool writes() const;
  bool isTrusted() const;
  const Access &culprit() const; ///< A write, if there is one.
  /// The variable from which the user's expression starts.
  llvm::StringRef name() const;
};

/// The same bytes, with neighbours joined and writes first.
std::vector<Access> merged(llvm::ArrayRef<Access> Accesses);

/// All that the loop does to memory which other iterations can see.
std::vector<Group> collectAccesses(LoopContext &Q);

/// That E can be evaluated without following a null pointer, at which an assertion may have stopped
/// the loop. Simply true if the loop has no such assertion.
Expr followsNoNull(LoopContext &Q, Expr E);

Obstacle between(Reason Code, const Group &G, const Access &A, const Access &B);

} // namespace pcc
