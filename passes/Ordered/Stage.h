/// Writes the function of one stage. Each step after the first adds to what that one has copied.
#pragma once

#include "Ordered/Frame.h"

namespace pcc::ordered {

/// A stage's function while it is being written.
struct Stage {
  Stage(Slices &Loop, int Number, llvm::Function &Code) : Loop(Loop), Number(Number), Code(Code) {}

  /// The address of a member of the `__pcc_block`.
  llvm::Value *field(llvm::IRBuilderBase &Builder, uint64_t Offset) const {
    return Builder.CreateInBoundsPtrAdd(Code.getArg(0), Builder.getInt64(Offset));
  }
  llvm::Value *load(llvm::IRBuilderBase &Builder, uint64_t Offset) const {
    return Builder.CreateLoad(Builder.getInt64Ty(), field(Builder, Offset));
  }
  void store(llvm::IRBuilderBase &Builder, uint64_t Offset, llvm::Value *V) const {
    Builder.CreateStore(V, field(Builder, Offset));
  }
  llvm::Instruction *entryEnd() const { return Code.getEntryBlock().getTerminator(); }
  llvm::Value *pointerAtEntry(uint64_t Offset) const {
    llvm::IRBuilder<> Builder(&Code.getEntryBlock(), Code.getEntryBlock().begin());
    return Builder.CreateLoad(Builder.getPtrTy(), field(Builder, Offset));
  }
  /// A variable that starts as `First`, which is a constant or comes from `pointerAtEntry`.
  llvm::AllocaInst *variable(llvm::Value *First);
  void promoteVariables();

  /// Null if the stage has no copy of it.
  llvm::Instruction *copyOf(const llvm::Value *Original) const {
    return llvm::cast_or_null<llvm::Instruction>(Copies.lookup(Original));
  }
  llvm::Value *valueOf(llvm::Value *Original) const {
    return llvm::isa<llvm::Instruction>(Original) ? Values.lookup(Original) : Original;
  }
  bool runs(const llvm::Instruction *I) const {
    return Loop.runs(Number, I) && (!IsInspector || Loop.Regular->Slice[Loop.Needs.numberOf(I)]);
  }
  bool runsAhead() const { return Number <= __pcc_middle; }

  Slices &Loop;
  int Number;
  llvm::Function &Code;
  llvm::BasicBlock *Header = nullptr;
  llvm::BasicBlock *Return = nullptr; ///< Starts with a phi for the cause.
  llvm::BasicBlock *Stop = nullptr;   ///< Likewise, and leads there.
  llvm::PHINode *Done = nullptr;      ///< The iterations before this one.
  llvm::Instruction *Start = nullptr; ///< Stores that number.
  llvm::DenseMap<const llvm::Value *, llvm::Value *> Copies, Values;
  uint64_t LogsInUse = 0;
  bool IsInspector = false; ///< Then it is only a slice of the body.
  llvm::SmallVector<std::pair<const Access *, llvm::CallInst *>> Touches;

private:
  llvm::SmallVector<llvm::AllocaInst *> Variables;
};

constexpr int logBetween(int From, int To) { return __pcc_stages * From + To; }
constexpr uint64_t logField(int Log) {
  return offsetof(__pcc_block, __logs) + sizeof(void *) * Log;
}
constexpr uint64_t usedField(int Log) {
  return offsetof(__pcc_block, __used) + sizeof(__pcc_i64) * Log;
}

/// A function of the run-time library.
llvm::FunctionCallee libraryFunction(llvm::Module &M, llvm::StringRef Name, llvm::Type *Result,
                                     llvm::ArrayRef<llvm::Type *> Parameters);
/// A pointer or a size, in 64 bits.
llvm::Value *asNumber(llvm::IRBuilderBase &Builder, llvm::Value *V);
/// A type of that size whose values are plain bits.
llvm::Type *bitsFor(llvm::LLVMContext &Context, uint64_t Bytes);
/// Splits the builder's block, and returns the end of a new one that seldom runs.
llvm::Instruction *ifRarely(llvm::IRBuilderBase &Builder, llvm::Value *Condition);

/// Whether an access misses a variable, or a part of it does.
llvm::Value *liesOutside(llvm::IRBuilderBase &Builder, llvm::Value *Pointer, llvm::Value *Bytes,
                         llvm::Value *Start, llvm::Value *Size);
/// Whether an access reaches out of the `__pcc_span` at that address.
llvm::Value *leavesSpan(llvm::IRBuilderBase &Builder, llvm::Value *Pointer, llvm::Value *Bytes,
                        llvm::Value *Span);
/// Stops if the block is not to go on.
void poll(llvm::IRBuilderBase &Builder, llvm::Value *Block);
/// Stops in front of it if it would trap, or choose between zeros.
void guardOperation(llvm::Instruction &I, bool RunsAhead);
/// Turns each `LeaveIf` of its function into a branch to a block that starts with a phi for the
/// cause.
void lowerStops(llvm::BasicBlock &Stop);

/// The stage's slice in a counted loop, with its logs, and `Touched` for what it records.
void copySlice(Stage &Into, const Frame &Layout);
/// Turns `Touched` into hulls, and has long inner loops poll.
void recordHulls(Stage &Into);
/// Checks the accesses that are made in place, and keeps what they overwrite.
void guardAccesses(Stage &Into);
/// Stops in front of what may not run ahead, and moves errno to the block.
void guardOperations(Stage &Into);
/// Only the second of those.
void moveErrors(Stage &Into);
/// If the finished head does nothing but count, it runs only its last iteration.
void skipCounting(Stage &Head);
/// Turns the inspector's `Touched` into calls of the library.
void reportSteps(Stage &Inspector);

struct Written {
  llvm::Function *Code = nullptr; ///< Null if the stage has nothing to do and may be left out.
  uint64_t LogsInUse = 0;
  bool MayStop = false;
};
/// All of the above.
Written writeStage(Slices &Loop, int Number, const Frame &Layout, llvm::Function &Host);
Written writeInspector(Slices &Loop, const Frame &Layout, llvm::Function &Host);

} // namespace pcc::ordered
