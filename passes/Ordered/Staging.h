#pragma once

#include "Ordered/Dependences.h"
#include "Ordered/Markers.h"
#include "Ordered/Weights.h"

namespace pcc::ordered {

/// The stage to which each instruction belongs, and how each group of accesses is treated.
///
/// Promises: nothing depends on a later stage. Each carried value, and each written group, lies in
///           one stage; that is the body only for a group with a window. The output never
///           stops. Otherwise it throws an obstacle.
class Staging {
public:
  enum Mode { Unwritten, HeadState, Ordered, Windowed };

  Staging(const Iteration &Copy, Analyses &Known, const Memory &Shared, const Dependences &Needs,
          const Frequencies &Usual, bool IsRegular);

  int stageOf(const llvm::Value *I) const { return Stages[Needs.numberOf(I)]; }
  Mode modeOf(const Access &A) const { return Modes[A.Group]; }
  /// Whether any stage can work it out in a few steps from counters and what never changes.
  bool isFree(const llvm::Value *V) const {
    return !llvm::isa<llvm::Instruction>(V) || Free.contains(V);
  }

private:
  void findFree();
  bool isCounter(llvm::PHINode &Merge, llvm::SmallVectorImpl<llvm::Instruction *> &Steps) const;
  void chooseWindows(bool IsRegular);
  /// False if it had to take a window away, and must start again.
  bool assign();
  void growHead(llvm::BitVector &Head, llvm::ArrayRef<unsigned> Carriers,
                const Dependences &Tied) const;
  bool mayRunFirst(const llvm::BitVector &Slice) const;
  bool dropWindowsIn(const llvm::BitVector &Slice);
  void moveCheapExits(llvm::BitVector &Head, const llvm::BitVector &Later, const Dependences &Tied);
  double weigh(llvm::BitVector Slice, const llvm::BitVector &Without) const;

  const Iteration &Copy;
  Analyses &Known;
  const Memory &Shared;
  const Dependences &Needs;
  const Frequencies &Usual;
  llvm::DenseMap<const llvm::Value *, unsigned> Free; ///< With the number of steps.
  std::vector<Mode> Modes;
  std::vector<int> Stages;
  double Total = 0;
};

} // namespace pcc::ordered
