/// Rough costs within one iteration. They decide nothing about legality.
#pragma once

#include "Ordered/Iteration.h"

namespace pcc::ordered {

double cyclesOf(const llvm::Instruction &I);

/// How often each block runs in one iteration of the outermost loop.
class Frequencies {
public:
  /// What to take where the code does not say.
  struct Guesses {
    llvm::function_ref<double(const llvm::Loop &, bool IsCounted)> Trips;
    llvm::function_ref<double(const llvm::BasicBlock &)> Chance;
  };
  Frequencies(Analyses &Known, Guesses Guess);
  /// With the usual guesses.
  explicit Frequencies(Analyses &Known);

  double of(const llvm::BasicBlock *Block) const { return Runs.lookup(Block); }
  double weigh(const llvm::Instruction &I) const { return of(I.getParent()) * cyclesOf(I); }

  static constexpr double UsualTrips = 32, UsualChance = 0.5;
  bool IsGuessed = false; ///< Some inner loop's trips are.

private:
  llvm::DenseMap<const llvm::BasicBlock *, double> Runs;
};

} // namespace pcc::ordered
