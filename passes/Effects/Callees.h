#ifndef PCC_EFFECTS_CALLEES_H
#define PCC_EFFECTS_CALLEES_H

#include "Effects/Library.h"
#include "Legality/Obstacle.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Function.h"

#include <map>

namespace pcc {

using GlobalSet = llvm::SmallSetVector<llvm::GlobalVariable *, 8>;

/// Adds each global that appears in V, inside constant expressions too.
void collectGlobals(llvm::Value *V, GlobalSet &Found);

/// Sees through calls: by inlining them where they fit a budget, and by a summary elsewhere.
///
/// Requires: a private copy of the module, whose functions it rewrites when they are first needed.
class Callees {
public:
  /// `Optimistic` takes a call of unseen code to touch any part of what it is given and no more.
  explicit Callees(bool Optimistic) : Optimistic(Optimistic) {}
  bool isOptimistic() const { return Optimistic; }

  /// Inlines F's calls and tidies it. Returns the globals that the callees name.
  GlobalSet flatten(llvm::Function &F);
  llvm::Function &flattened(llvm::Function &F);
  /// F and the functions below it that are left as calls, all flattened.
  llvm::SmallSetVector<llvm::Function *, 8> reachableFrom(llvm::Function &F);

  /// Of any instruction. A null pointer in the result stands for unknown memory.
  Behaviour behaviour(llvm::Instruction &I);

  /// Bytes of stack that one call takes, with each function below it counted once.
  uint64_t frameBytes(llvm::Function &F);

private:
  struct Summary {
    /// An argument, a global or null, and whether it is written.
    llvm::SmallSetVector<std::pair<llvm::Value *, int>, 8> Objects;
    bool SetsErrno = false;
    std::optional<Obstacle> Problem;
  };

  void summarise(llvm::Function &Root);
  bool extendSummary(llvm::Function &F);

  bool Optimistic;
  enum class State { Untouched, Flattening, Flat, Recursive };
  std::map<llvm::Function *, State> States;
  std::map<llvm::Function *, Summary> Summaries;
};

} // namespace pcc

#endif
