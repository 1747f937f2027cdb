/// Which instructions a stage can hold, and the *hot* paths: those that have no others.
#pragma once

#include "Obstacle.h"

namespace pcc::ordered {

enum class Kind {
  Cold,     ///< Only the original loop may run it.
  Dropped,  ///< A hint, or the bookkeeping of a threaded loop inside, which gets no threads here.
  Plain,    ///< All that it does is known: it computes, touches memory, and may set errno.
  Inlined,  ///< A call of a function that has a hot path.
  OfCaller, ///< It gives an address that belongs to the calling thread.
  Draw,     ///< It takes a number from one of the C library's generators.
  Output,
};

/// The flag of `__pcc_ordered_loop` for the generator that I draws from, or 0.
int generatorOf(const llvm::Instruction &I);

/// Whether I calls `strlen`, which `normalise` turns into a loop.
bool measuresString(const llvm::Instruction &I);

/// Whether it is `fmax` or `fmin`.
bool isMinOrMax(const llvm::Instruction &I);

struct Outline {
  /// The blocks on hot paths, in reverse post-order. Empty if there is no such path.
  llvm::SmallSetVector<llvm::BasicBlock *, 8> Blocks;
  uint64_t Size = 0;   ///< Their instructions, with callees inlined.
  bool Rounds = false; ///< They have floating-point operations, which other options may change.
  const llvm::Instruction *Blocker = nullptr; ///< The first cold instruction.
};

/// Remembers the outlines of functions, which must not change meanwhile.
class HotPaths {
public:
  /// With `Predicts`, the optimiser is yet to inline what a library also defines, as
  /// `string::size`.
  explicit HotPaths(bool Predicts = false) : Predicts(Predicts) {}

  /// From the entry to a return.
  const Outline &of(llvm::Function &F);
  /// From the header back to it.
  Outline of(const llvm::Loop &L);
  Kind kindOf(llvm::Instruction &I);
  /// The paths that are hot if only the original loop may write output.
  HotPaths &withColdOutput();

  bool MetOutput = false; ///< `kindOf` sets it.

private:
  Kind kindOfCall(llvm::CallBase &Call);
  Outline trace(llvm::BasicBlock &Start, const llvm::Loop *Within);

  std::map<const llvm::Function *, Outline> Known;
  llvm::SmallVector<const llvm::Function *> Open;
  llvm::SmallPtrSet<const llvm::Function *, 4> Recursive;
  bool Predicts, DefersOutput = true;
  std::unique_ptr<HotPaths> Plainer;
};

/// Why a loop with this cold instruction on every path stays serial.
Obstacle obstacleAt(const llvm::Instruction *Blocker);

} // namespace pcc::ordered
