/// Copies a recursive function and all that it calls, in a form that any thread may run and leave.
#pragma once

#include "Obstacle.h"
#include "Ordered/Definitions.h"

namespace pcc::tasks {

/// Each copy has one more parameter than its original, for its thread's permits.
inline llvm::Argument *permitsOf(llvm::Function &Copy) { return Copy.getArg(Copy.arg_size() - 1); }

/// A call of the run-time library. pcc_tasks.h declares each function.
llvm::CallInst *callLibrary(llvm::IRBuilderBase &Builder, llvm::StringRef Name,
                            llvm::Type *Result = nullptr,
                            llvm::ArrayRef<llvm::Value *> Arguments = {});
bool isLibraryCall(const llvm::Instruction &I);
/// Ends the attempt if the condition holds.
void leaveIf(llvm::IRBuilderBase &Builder, llvm::Value *Condition);

/// An empty function for the same target as `Like`.
llvm::Function *functionBeside(llvm::Function &Like, llvm::FunctionType *Type,
                               const llvm::Twine &Suffix);
/// A call that passes its arguments as the callee expects them.
llvm::CallInst *callAsDeclared(llvm::IRBuilderBase &Builder, llvm::Function &Callee,
                               llvm::ArrayRef<llvm::Value *> Arguments);

/// The copies call only each other, proved library functions and the run-time library. A rare path
/// that does anything else ends the attempt, and any other throws an obstacle.
///
/// Promises: no original changes, and the copies go with this object unless they are kept.
class Copies {
public:
  explicit Copies(ordered::Definitions &Bodies) : Bodies(Bodies) {}
  Copies(const Copies &) = delete;
  Copies &operator=(const Copies &) = delete;
  ~Copies();

  llvm::Function &of(llvm::Function &Original);
  void own(llvm::Function &Other) { Made.push_back(&Other); }
  void keep();

  llvm::MapVector<llvm::Function *, llvm::Function *> ByOriginal;
  /// Originals whose names a linker may bind to other code, or to code that rounds otherwise.
  llvm::SmallSetVector<llvm::Function *, 4> Replaceable;
  /// Calls that close a cycle.
  llvm::SmallVector<llvm::WeakVH> Recursive;
  /// What the first rare path does.
  std::optional<Obstacle> FirstRare;

private:
  llvm::Function *clone(llvm::Function &Original);
  void adopt(llvm::Function &Copy);
  void adopt(llvm::Instruction &I);
  void redirect(llvm::CallInst &Call, llvm::Function &Original);
  void expandIndirect(llvm::CallInst &Call);

  ordered::Definitions &Bodies;
  llvm::SmallVector<llvm::Function *> Made;
  llvm::SmallPtrSet<llvm::Function *, 8> UnderWay;
  std::map<llvm::Function *, Obstacle> Refused;
  uint64_t Size = 0;
};

} // namespace pcc::tasks
