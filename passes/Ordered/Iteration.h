#pragma once

#include "Ordered/Paths.h"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/TargetLibraryInfo.h"

namespace pcc::ordered {

/// LLVM's analyses of a function whose control flow no longer changes.
struct Analyses {
  explicit Analyses(llvm::Function &F)
      : Dominators(F), PostDominators(F), Loops(Dominators),
        Functions(F.getParent()->getTargetTriple()), Library(Functions), Assumptions(F),
        Evolution(F, Library, Assumptions, Dominators, Loops) {}

  llvm::Loop &top() const { return **Loops.begin(); }

  llvm::DominatorTree Dominators;
  llvm::PostDominatorTree PostDominators;
  llvm::LoopInfo Loops;
  llvm::TargetLibraryInfoImpl Functions;
  llvm::TargetLibraryInfo Library;
  llvm::AssumptionCache Assumptions;
  llvm::ScalarEvolution Evolution;
};

/// A value that the loop's own function, the *host*, puts in the frame.
struct Input {
  enum Manner {
    AsIs,
    Loaded,  ///< `Host` is a variable in memory, which stands for its contents.
    Repeated ///< `Host` is a call, which the calling thread must make.
  };
  llvm::Value *Host;
  Manner How;
  llvm::WeakVH Inside;              ///< A load from the frame; null once nothing uses it.
  llvm::PHINode *Carried = nullptr; ///< If iterations change it: the host gets it back.
};

/// Functions that are erased at the end, unless some other function has come to call them.
struct OwnFunctions {
  OwnFunctions() = default;
  OwnFunctions(const OwnFunctions &) = delete;
  OwnFunctions &operator=(const OwnFunctions &) = delete;
  ~OwnFunctions();

  llvm::SmallVector<llvm::Function *> All;
};

/// The hot paths of a loop as a function of its own, with its callees inlined or made subroutines.
///
/// Promises: one outermost loop, which ends by the marker `More`; `LeaveIf` in place of each cold
///           edge; preheaders and LCSSA form; every alloca is private to an iteration. No
///           floating-point operation is folded, added or dropped. Otherwise it throws an obstacle.
/// Never:    changes the host.
class Iteration {
public:
  /// With `Predicts`, the source is unoptimised IR, and the result is only for an estimate.
  Iteration(HotPaths &Paths, const llvm::Loop &Source, bool Predicts);

  llvm::Function &code() const { return *Code; }
  /// Null unless V loads an input.
  const Input *inputAt(const llvm::Value *V) const;

  std::vector<Input> Inputs;
  /// Inlined functions for which the linker or the loader may choose another body.
  llvm::SmallSetVector<llvm::Function *, 2> Replaceable;
  /// Pairs of addresses that must be equal, for the program to call the bodies that were copied.
  llvm::SmallSetVector<std::pair<llvm::Constant *, llvm::Constant *>, 2> Bindings;
  /// Functions of the C library that were replaced by models. The program may have its own.
  llvm::SmallSetVector<llvm::Constant *, 2> Modelled;
  /// For each foreign file in use, an address that must not be null.
  llvm::SmallSetVector<llvm::Constant *, 2> Files;
  /// The host's variables that start their life in the loop, but that the stages use in place.
  llvm::SmallSetVector<llvm::AllocaInst *, 2> Borrowed;
  bool MayComeBack = false;
  /// Why an inner loop is cold as a whole. The work is likely in there, and the path not rare.
  std::optional<Obstacle> Skipped;
  OwnFunctions Subroutines;
  /// The iteration, and then the subroutines.
  llvm::SmallVector<llvm::Function *> functions() const;
  /// Pointers that may lead into the arena, and the instructions that only the body may run.
  llvm::DenseSet<const llvm::Value *> InArena, BodyOnly;
  /// The stores that may put the address of a new block into the program's memory.
  llvm::SmallPtrSet<const llvm::Value *, 4> Publishing;
  uint64_t Flags = 0; ///< Those of `__pcc_ordered_loop` for the arena and the subroutines.
  struct Members {
    int64_t Low, High;
  };
  /// The cursors of lists, and the offsets from them that no two iterations of an attempt share.
  llvm::SmallDenseMap<const llvm::Value *, Members> Nodes;

private:
  struct Erase {
    void operator()(llvm::Function *F) const;
  };
  std::unique_ptr<llvm::Function, Erase> Code;
};

/// Puts locals in registers, and makes a cold path of the growth of a vector that iterations share.
void simplify(Iteration &Copy);
void normaliseSubroutine(llvm::Function &F);
/// Turns operations on blocks of memory into loads and stores, and gives loops their form.
void normalise(Iteration &Copy);

/// The metadata of a model's comparison, whose result never depends on where blocks lie.
constexpr llvm::StringLiteral AnyOrder = "pcc.any_order";

/// The attribute of a `powi` whose exponent was no constant, which changes how it is computed.
constexpr llvm::StringLiteral VariableExponent = "pcc-variable-exponent";

/// Has each C++ stream admitted before it is used, and turns the inlined accesses to its state into
/// output. Returns whether there is any such stream.
bool admitStreams(Iteration &Copy);

/// Fills `Nodes` for the lists whose nodes the loop writes, and adds the tests that it rests on.
void separateNodes(Iteration &Copy);

/// Moves to the entry block the integer operations and the loads that seem the same in every
/// iteration. For a load that is only a guess, which the hulls must confirm.
void hoistInvariants(Iteration &Copy);

/// Works out what a counter is after its inner loop without running that, as the optimiser would.
void closeInnerCounters(Iteration &Copy);

} // namespace pcc::ordered
