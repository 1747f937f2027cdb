#pragma once

#include "Effects/Cleanup.h"
#include "Effects/Library.h"
#include "Effects/Summaries.h"
#include "Obstacle.h"

namespace pcc {

/// Bytes of local variables that a worker's stack is sure to hold.
constexpr uint64_t LargestFrame = 1 << 20;
using GlobalSet = llvm::SmallSetVector<llvm::GlobalVariable *, 8>;

/// Adds each global that appears in V, inside constant expressions too.
void collectGlobals(llvm::Value *V, GlobalSet &Found);

/// Whether it is the allocator, or a function that a diagnosis leaves as a call since it uses that.
bool isAllocating(const llvm::Value &Callee);

/// A function in the graph of the calls that inlining leaves.
struct CallNode {
  llvm::Function *Code;
  enum { Untouched, Flattening, Flat } Progress = Untouched;
  CallNode *Cycle = nullptr; ///< If it is recursive: the member of its cycle that led to it.
  std::optional<std::vector<CallNode *>> Below = std::nullopt;
  CallEffects *Effects = nullptr;
};

/// Sees through calls: by inlining them where they fit a budget, and by a summary elsewhere.
///
/// Requires: a private copy of the module, whose functions it rewrites when they are first needed.
class Callees {
public:
  /// With `Diagnoses`, what no thread may do counts as doing nothing, and the C++ library's
  /// functions that allocate stay calls.
  Callees(llvm::Module &Copy, Trust In, bool Diagnoses = false);
  Trust trust() const { return Basis; }
  /// Whether a call of unseen code is taken to touch any part of what it is given and no more.
  bool isOptimistic() const { return Basis != Trust::Proof; }

  /// Inlines the calls of a loop's function and tidies it. Returns the globals that the callees
  /// name.
  GlobalSet flatten(llvm::Function &Loop) { return inlineCalls(Loop, /*IsLoop=*/true); }
  llvm::Function &flattened(llvm::Function &F);
  /// F and the functions below it that are left as calls, all flattened.
  llvm::SmallSetVector<llvm::Function *, 8> reachableFrom(llvm::Function &F);

  /// Computed once, bottom-up over the strongly connected components below F.
  const CallEffects &effectsOf(llvm::Function &F);
  /// Of any instruction. A null pointer in the result stands for unknown memory.
  Behaviour behaviour(llvm::Instruction &I) { return behaviour(I, /*WithGlobals=*/true); }
  /// What `behaviour` throws for I, or passes over in a diagnosis.
  std::optional<Obstacle> obstacleAt(llvm::Instruction &I);

  /// Bytes of stack that one call takes, with each function below it counted once.
  uint64_t frameBytes(llvm::Function &F);

private:
  CallNode &node(llvm::Function &F) { return Nodes.try_emplace(&F, &F).first->second; }
  GlobalSet inlineCalls(llvm::Function &F, bool IsLoop);
  void summariseCycle(llvm::ArrayRef<CallNode *> Members);
  bool extendEffects(CallNode &Node);
  Behaviour behaviour(llvm::Instruction &I, bool WithGlobals);
  Behaviour strictBehaviour(llvm::Instruction &I, bool WithGlobals);
  MemoryUse useOf(const llvm::Value *Object, bool Writes);

  Trust Basis;
  bool Diagnoses;
  std::map<llvm::Function *, CallNode> Nodes;
  SummaryIndex Index;
  llvm::StringMap<llvm::GlobalVariable *> Globals; ///< By their names in the index.
};

} // namespace pcc
