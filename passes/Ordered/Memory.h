/// The accesses to memory that outlasts an iteration.
#pragma once

#include "Ordered/Locals.h"
#include "Ordered/Objects.h"

namespace pcc::ordered {

/// The address is `Base + Offset + Rest`.
struct Access : Reach {
  llvm::Instruction *At;
  unsigned Object, Group;
  const llvm::SCEV *Base, *Rest;
  int64_t Offset;
  uint64_t Stride; ///< `Rest` is a multiple of it, or 0 if it is 0.
  /// All that it may reach, counted from the base, if that is known.
  std::optional<std::pair<int64_t, int64_t>> Bounds;
  bool HasFixedBase;
  bool IsInOwnNode; ///< It lies in one of the iteration's `Nodes`.
  /// The variables and allocations that it may reach; empty if it may reach others.
  llvm::SmallVector<const llvm::Value *, 1> Roots;

  bool isCell() const { return Rest->isZero(); }
};

/// Accesses that seem to meet. That other groups are apart is a guess, which the hulls confirm.
struct Group {
  enum Pattern {
    Other,
    Moving,   ///< Each iteration has elements of its own, found from its counter.
    Indirect, ///< The same, but they are found from data.
    Scratch   ///< Each iteration has the same elements, and writes them before it reads.
  };
  llvm::SmallVector<const Access *> Members;
  bool IsWritten = false, IsRead = false;
  Pattern Seems = Other;
};

struct Memory {
  Memory(const Iteration &Copy, Analyses &Known, const Locals &Own);

  std::deque<Access> Accesses; ///< In the order in which they first run.
  std::vector<Group> Groups;
};

/// The constant that is added in S, also to the start of a recurrence.
int64_t constantPart(const llvm::SCEV *S);

/// A proof, for any two iterations.
bool areApart(const Access &A, const Access &B);
/// A proof that they are apart unless in the same iteration, and that neither is in an inner loop.
bool meetOnlyInOneTrip(const Access &A, const Access &B, const llvm::Loop &Top);

} // namespace pcc::ordered
