#pragma once

#include "Ordered/Iteration.h"

namespace pcc::ordered {

/// One range of memory that an instruction reads or writes.
struct Reach {
  llvm::Value *Pointer;
  llvm::Value *Bytes; ///< Null if only running it tells.
  bool Writes;
};
/// Once `checkAccesses` has run, it leaves out what may lie in the arena.
llvm::SmallVector<Reach, 2> reachOf(const Iteration &Copy, llvm::Instruction &I);
bool setsErrno(llvm::Instruction &I);
uint64_t bytesOf(const llvm::AllocaInst &Local);

/// Guesses which pointers lead into one object, from how they were found. It proves nothing.
class Objects {
public:
  struct Place {
    unsigned Object;
    int64_t Offset;
    bool Varies; ///< More is added to the offset.
  };

  explicit Objects(const Iteration &Copy);
  Place placeOf(const llvm::Value *Pointer);
  /// Whether an iteration sets a cursor back to the object's start, as `clear()` does.
  bool isRewound(unsigned Object) const { return Rewound.contains(Object); }

private:
  Place placeOfBase(const llvm::Value *Base);

  const Iteration &Copy;
  llvm::DenseMap<const llvm::Value *, Place> Bases;
  std::map<std::tuple<unsigned, int64_t, bool>, unsigned> Pointees;
  llvm::SmallDenseSet<unsigned> Rewound;
  unsigned Count = 0;
};

} // namespace pcc::ordered
