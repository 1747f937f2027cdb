/// Finds the loads that need not be recorded each time, because they are sure to read the same
/// write as an earlier load did, and so have its dependences.

#pragma once

#include "Effects.h"
#include "Outline.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TypeBasedAliasAnalysis.h"

namespace pcc::profile {

/// Tells objects apart, and types too where the user's options let the optimiser do so.
class Overlaps {
public:
  explicit Overlaps(const llvm::Module &M);

  bool mayChange(const llvm::Instruction &Writer, const llvm::Value *Written,
                 const llvm::LoadInst &Load);

private:
  bool isRegister(const llvm::Value *Object);

  llvm::DenseMap<const llvm::Value *, bool> Registers;
  llvm::TargetLibraryInfoImpl Names;
  llvm::TargetLibraryInfo Library;
  llvm::TypeBasedAAResult Types{/*UsingTypeSanitizer=*/false};
  llvm::AAResults ByType;
};

/// Within one block.
class Repeats {
public:
  explicit Repeats(Overlaps &Memory) : Memory(Memory) {}

  /// Takes the block's instructions in order. Returns the last load that I repeats, if any.
  llvm::LoadInst *next(llvm::Instruction &I, const std::optional<Effect> &Does);

private:
  struct Place {
    const llvm::Value *Base; ///< The first value that is known to equal it.
    int64_t Offset, Size;
  };

  struct Read {
    Place Of;
    llvm::LoadInst *Last;
  };

  const llvm::Value *firstEqual(const llvm::Value *V) const { return Equal.lookup_or(V, V); }
  Place placeOf(const Touch &Access, const llvm::DataLayout &Layout) const;
  void forgetChanged(const llvm::Instruction &Writer, const Touch &Access);
  void identify(const llvm::Instruction &I);

  Overlaps &Memory;
  llvm::DenseMap<const llvm::Value *, const llvm::Value *> Equal;
  std::map<std::vector<uintptr_t>, const llvm::Value *> Computed;
  std::vector<Read> Available;
};

/// From one iteration to the next.
class Invariants {
public:
  Invariants(const Outline &Code, const Locals &Variables, Overlaps &Memory);

  /// The outermost loop throughout which I loads from one place that the loop does not write.
  const SourceLoop *steadyIn(const llvm::Instruction &I);

private:
  struct Facts {
    bool HasUnknownWrites = false;
    std::vector<std::pair<const llvm::Instruction *, const llvm::Value *>> Writes;
    llvm::DenseMap<const llvm::Value *, bool> Known;
  };

  bool isInvariant(const SourceLoop &L, const llvm::Value *V);
  bool isUnwritten(const SourceLoop &L, const llvm::LoadInst &Load);

  const Outline &Code;
  const Locals &Variables;
  Overlaps &Memory;
  std::map<const SourceLoop *, Facts> Loops;
};

} // namespace pcc::profile
