#pragma once

#include "Legality/Region/Variables.h"

namespace pcc {

/// A thread copies the whole of a variable to have its own slot or pointer in it.
constexpr uint64_t LargestCopiedVariable = 1024;

/// A scalar that the loop writes in a variable from outside it, lifted into a register.
struct Slot {
  const Variable *Of;
  uint64_t Offset, Size;
  llvm::PHINode *Entering;   ///< Its value when an iteration starts.
  llvm::CallInst *Leaving;   ///< Observes its value when the iteration ends.
  llvm::DebugLoc FirstWrite; ///< The stores themselves are gone.

  llvm::Value *next() const { return Leaving->getArgOperand(0); }
};

/// One loop as a function of its own, with its callees inlined.
///
/// Every variable from outside is a global here, and every alloca is private to an iteration.
///
/// Requires: a loop of the original module.
/// Promises: one way out, at the loop's condition; reducible control flow in loop-simplify and
///           LCSSA form; only instructions that a thread may run. Otherwise it throws an obstacle.
class Region {
public:
  Region(Variables &Program, llvm::Loop &Source);

  Variables &program() const { return Program; }
  const llvm::Loop &source() const { return Source; }
  llvm::Function &function() const { return *Body; }
  llvm::Loop &loop() const { return **Loops.begin(); }
  const llvm::LoopInfo &loops() const { return Loops; }
  const llvm::DominatorTree &dominators() const { return Dominators; }
  llvm::ArrayRef<Slot> slots() const { return Slots; }

  /// Observations of conditions that are likely to hold whenever the loop is entered.
  llvm::ArrayRef<llvm::CallInst *> surroundings() const { return Surroundings; }
  bool setsErrno() const { return SetsErrno; }
  /// Whether an assertion may be all that keeps the loop from following a null pointer.
  bool assertsPointers() const { return AssertsPointers; }
  /// Whether the loop may reach V other than by a name in its own text.
  bool calleeNames(const Variable &V) const;
  /// Whether the value that the loop leaves in V may be read, the loop's own reads aside.
  bool isReadAfter(const Variable &V) const;
  /// The same with the loop's own reads, on any path, when it is entered again.
  bool isReadAtNextEntry(const Variable &V) const;
  /// Whether a local in scope at the loop has this global's name.
  bool hides(const Variable &Global) const;

private:
  void vet();
  void liftSlots();
  void normalise();

  struct Erase {
    void operator()(llvm::Function *F) const { F->eraseFromParent(); }
  };

  Variables &Program;
  llvm::Loop &Source;
  std::unique_ptr<llvm::Function, Erase> Body;
  const llvm::BasicBlock *SourceExit;
  const llvm::DIScope *Scope;
  llvm::DenseMap<const llvm::Value *, llvm::WeakTrackingVH> FirstValues;
  llvm::SmallVector<llvm::CallInst *> Surroundings;

  llvm::DominatorTree Dominators;
  llvm::LoopInfo Loops;
  std::vector<Slot> Slots;
  GlobalSet NamedByCallees;
  bool SetsErrno = false, AssertsPointers = false;
};

struct Extraction {
  llvm::Function *Body; ///< In the working module; the caller erases it.
  const llvm::BasicBlock *SourceExit;
  const llvm::DIScope *Scope; ///< Where the loop's condition looks names up.
  /// For a stand-in that the loop's initialiser sets: an observation of that value in Body's entry.
  llvm::DenseMap<const llvm::Value *, llvm::WeakTrackingVH> FirstValues;
  /// Observations of what the loops around this one suggest about their counters. Not facts.
  llvm::SmallVector<llvm::CallInst *> Surroundings;
};

/// Copies a loop into a new function. Throws an obstacle unless its condition is its only way out.
Extraction extract(Variables &Program, llvm::Loop &Source);

constexpr uint64_t PageBytes = 4096;

/// Throws an obstacle if the address of an iteration's own variable outlasts the iteration, or
/// counts as a number. It is the same in every serial iteration, but each thread has a stack.
void refuseLeakedLocals(const Region &Where);

} // namespace pcc
