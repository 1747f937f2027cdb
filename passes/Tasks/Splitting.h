/// The copy of a recursive function that spawns its calls, and joins them once it needs to.
#pragma once

#include "Tasks/Permits.h"

namespace pcc::tasks {

/// A call's record: the hints that pcc_tasks.h describes, the arguments, and the result.
class CallRecord {
public:
  explicit CallRecord(const llvm::Function &Original);

  /// Writes the hints and the arguments.
  void fill(llvm::IRBuilderBase &Builder, llvm::Value *Record,
            llvm::ArrayRef<llvm::Value *> Arguments) const;
  llvm::SmallVector<llvm::Value *> arguments(llvm::IRBuilderBase &Builder,
                                             llvm::Value *Record) const;
  llvm::Value *loadResult(llvm::IRBuilderBase &Builder, llvm::Value *Record) const;
  void storeResult(llvm::IRBuilderBase &Builder, llvm::Value *Record, llvm::Value *Result) const;

  static constexpr llvm::Align Alignment = llvm::Align::Constant<16>();
  llvm::SmallVector<unsigned> Pointers, Integers; ///< The parameters that give hints.
  uint64_t Size = 0;

private:
  llvm::FunctionType *Type;
  llvm::SmallVector<uint64_t> Offsets; ///< Of each argument, and then of the result.
};

/// Whether two of the copy's calls of itself may be under way at once, and it then returns.
/// If it `Predicts`, a branch on a result is taken to become a select unless it decides on calls.
bool hasParallelCalls(llvm::Function &Leaf, bool Predicts);

/// Whether it writes single cells on the way to its calls, as on a board. That only bears on speed.
bool mayBacktrack(llvm::Function &Leaf);

/// The store by which the calls tell one another something in one fixed place, such as a best value
/// or a flag, if there is one. The checks at run time would find that too, but perhaps late.
llvm::Instruction *findMessage(llvm::Function &Leaf);

struct Split {
  llvm::Function *Code, *Joins;
  SharedVariables Shared;
};

/// What the function does with the results of its calls is logged, and replayed in order when they
/// are joined. That happens after the last call, and wherever else such a value is needed.
Split split(llvm::Function &Leaf, const CallRecord &Layout);

} // namespace pcc::tasks
