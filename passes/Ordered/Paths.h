/// Which instructions a stage can hold, and the *hot* paths: those that have no others.
#pragma once

#include "Obstacle.h"
#include "Ordered/Definitions.h"

namespace pcc::ordered {

enum class Kind {
  Cold,       ///< Only the original loop may run it.
  Dropped,    ///< A hint, or the bookkeeping of a threaded loop inside, which gets no threads here.
  Plain,      ///< All that it does is known: it computes, touches memory, and may set errno.
  Inlined,    ///< A call of a function that has a hot path.
  Called,     ///< The same, but it recurses, so a subroutine stands for it.
  Dispatched, ///< A call through a pointer, which may lead to functions that can be inlined.
  OfCaller,   ///< It gives an address that belongs to the calling thread.
  Draw,       ///< It takes a number from one of the C library's generators.
  Output,
  Formats, ///< It prints into a buffer.
};

/// How much the hot paths take in. Each level includes those before it.
enum class Level {
  Cautious,
  Daring,    ///< Recursive calls, and calls through pointers.
  Allocating ///< The heap.
};

/// The flag of `__pcc_ordered_loop` for the generator that I draws from, or 0.
int generatorOf(const llvm::Instruction &I);

/// Whether I calls `strlen`, which `normalise` turns into a loop.
bool measuresString(const llvm::Instruction &I);

/// Whether it tests that a local `static` of C++ has been initialised, which never becomes untrue.
bool testsStaticGuard(const llvm::Instruction &I);

/// Whether it is an atomic operation as on the counts of a `shared_ptr`. In the arena, a plain one
/// does the same.
bool countsOwners(const llvm::Instruction &I);

/// Whether it is `fmax` or `fmin`.
bool isMinOrMax(const llvm::Instruction &I);

struct Outline {
  /// The blocks on hot paths, in reverse post-order. Empty if there is no such path.
  llvm::SmallSetVector<llvm::BasicBlock *, 8> Blocks;
  uint64_t Size = 0;       ///< Their instructions, with callees inlined.
  bool Rounds = false;     ///< They have floating-point operations, which other options may change.
  uint64_t LeastSize = 0;  ///< The size with subroutines for large callees.
  bool HasEffects = false; ///< They plainly do what no subroutine may.
  bool IsForeign = false;  ///< They lead into another file.
  Level Needs = Level::Cautious;
  /// A bit for each parameter that leads to memory which they write.
  uint64_t WrittenParameters = 0;
  const llvm::Instruction *Blocker = nullptr; ///< The first cold instruction.

  bool writesThrough(size_t Parameter) const {
    return WrittenParameters >> Parameter % std::numeric_limits<uint64_t>::digits & 1;
  }
  bool isWorthASubroutine() const {
    constexpr uint64_t Large = 300;
    return Size > Large && !HasEffects;
  }
};

/// Remembers the outlines of functions, which must not change meanwhile.
class HotPaths {
public:
  /// With `Predicts`, the code is unoptimised.
  HotPaths(Definitions &Bodies, bool Predicts, Level Allowed = Level::Allocating)
      : Bodies(Bodies), Predicts(Predicts), Allowed(Allowed) {}

  /// From the entry to a return.
  const Outline &of(llvm::Function &F);
  /// From the header back to it.
  Outline of(const llvm::Loop &L);
  Kind kindOf(llvm::Instruction &I);
  /// The paths that are hot if only the original loop may write output.
  HotPaths &withColdOutput();

  bool MetOutput = false; ///< `kindOf` sets it.
  /// Of a call that is `Inlined` or `Called`: the program's function, or a model.
  llvm::Function &calleeOf(llvm::CallBase &Call);
  /// Of a call that is `Dispatched`.
  llvm::SmallVector<llvm::Function *> targetsOf(llvm::CallBase &Call);
  bool recurses(const llvm::Function &F) const { return Recursive.contains(&F); }
  /// The paths of a level that is no higher than this one's.
  HotPaths &at(Level Lower);

  Definitions &Bodies;
  const bool Predicts;
  const Level Allowed;

private:
  Kind kindOfCallee(llvm::Function &Callee, const llvm::Function &Caller);
  void addCallee(Outline &To, llvm::CallBase &Call, llvm::Function &Callee);
  void addEffects(Outline &To, llvm::Instruction &I);
  llvm::Function *bodyOf(llvm::CallBase &Call);
  Kind kindOfCall(llvm::CallBase &Call);
  Outline trace(llvm::BasicBlock &Start, const llvm::Loop *Within);

  std::map<const llvm::Function *, Outline> Known;
  llvm::SmallVector<const llvm::Function *> Open;
  llvm::SmallPtrSet<const llvm::Function *, 4> Recursive;
  bool DefersOutput = true;
  std::unique_ptr<HotPaths> Plainer, Below;
};

/// The variable, parameter or call from which loads and offsets lead to the pointer. It is a guess.
const llvm::Value *rootOf(const llvm::Value *Pointer);

/// Gives a new function the options by which code is generated for another.
void copyTarget(const llvm::Function &From, llvm::Function &To);

/// Why a loop with this cold instruction on every path stays serial.
Obstacle obstacleAt(const llvm::Instruction *Blocker);

} // namespace pcc::ordered
