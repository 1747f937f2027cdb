#ifndef PCC_PROFILE_REPEATS_H
#define PCC_PROFILE_REPEATS_H

#include "Effects.h"

#include <map>

namespace pcc::profile {

/// Finds the loads of one block that are sure to read what an earlier one did. They have that
/// one's dependences, so they need not be recorded.
class Repeats {
public:
  /// Takes the block's instructions in order. Returns the last load that I repeats, if any.
  llvm::LoadInst *next(llvm::Instruction &I, const std::optional<Effect> &Does);

private:
  struct Place {
    const llvm::Value *Base; ///< The first value that is known to equal it.
    int64_t Offset;
    uint64_t Size;
  };

  struct Read {
    Place Of;
    llvm::LoadInst *Last;
  };

  const llvm::Value *firstEqual(const llvm::Value *V) const { return Equal.lookup_or(V, V); }
  Place placeOf(const Touch &Access, const llvm::DataLayout &Layout) const;
  bool mayOverlap(const Place &Left, const Place &Right);
  bool isRegister(const llvm::Value *Object);
  void identify(const llvm::Instruction &I);

  llvm::DenseMap<const llvm::Value *, const llvm::Value *> Equal;
  std::map<std::vector<uintptr_t>, const llvm::Value *> Computed;
  llvm::DenseMap<const llvm::Value *, bool> Registers;
  std::vector<Read> Available;
};

} // namespace pcc::profile

#endif
