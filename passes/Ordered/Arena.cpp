#include "Ordered/Arena.h"
#include "Ordered/Stage.h"
#include "Ordered/Subroutines.h"

using namespace llvm;

namespace pcc::ordered {
namespace {

class Lowering {
public:
  Lowering(Function &F, Value *Block, uint64_t Flags)
      : F(F), Block(Block), Flags(Flags), Builder(F.getEntryBlock().getTerminator()) {
    Arena = Builder.CreateLoad(Builder.getPtrTy(), field(offsetof(__pcc_block, __arena)));
  }

  /// A body's frame is the arena's first. A subroutine's lies behind its caller's.
  void placeVariables(bool IsSubroutine) {
    SmallVector<CallInst *> Variables = markersIn(F, Spilled);
    uint64_t Size = 0;
    for (CallInst *Each : Variables)
      Size = std::max(Size, constantOf(*Each, 0) + constantOf(*Each, 1) + 1);
    if (IsSubroutine && !Size)
      return;
    Builder.SetInsertPoint(F.getEntryBlock().getTerminator());
    Value *Top = field(offsetof(__pcc_block, __frames));
    Value *Start = IsSubroutine ? cast<Value>(Builder.CreateLoad(Builder.getInt64Ty(), Top))
                                : Builder.getInt64(0);
    Value *End = Builder.CreateAdd(Start, Builder.getInt64(alignTo(Size, __pcc_frame_alignment)));
    Builder.CreateStore(End, Top);
    Value *Frame = Builder.CreatePtrAdd(Arena, Start);
    leaveIf(Builder, Builder.CreateICmpUGT(End, Builder.getInt64(__pcc_frame_bytes)));
    for (CallInst *Each : Variables) {
      Each->replaceAllUsesWith(IRBuilder<>(Each).CreatePtrAdd(Frame, Each->getOperand(0)));
      Each->eraseFromParent();
    }
    for (BasicBlock &Each : F)
      if (IsSubroutine && isa<ReturnInst>(Each.getTerminator()))
        IRBuilder<>(Each.getTerminator()).CreateStore(Start, Top);
  }

  void checkWrite(CallInst &Marker) {
    Value *Outside = missesArena(Marker);
    if (!(Flags & __pcc_uses_heap) && isa<Constant>(Marker.getOperand(1)))
      return leaveIf(Builder, Outside);
    Builder.SetInsertPoint(ifRarely(Builder, Outside));
    if (Flags & __pcc_uses_heap) {
      Value *Span = recent(Marker);
      Value *Low = Builder.CreateLoad(Builder.getPtrTy(), Span);
      Value *High = Builder.CreateLoad(
          Builder.getPtrTy(),
          Builder.CreatePtrAdd(Span, Builder.getInt64(offsetof(__pcc_span, __high))));
      Builder.SetInsertPoint(
          ifRarely(Builder, liesOutside(Builder, Marker.getOperand(0), Marker.getOperand(1), Low,
                                        Builder.CreatePtrDiff(Builder.getInt8Ty(), High, Low))));
    }
    leaveIf(Builder, Builder.CreateIsNull(callQuietly("__pcc_owns", Marker, 3)));
  }

  void hideFrames(CallInst &Marker) {
    leaveIf(Builder,
            Builder.CreateNot(liesOutside(Builder, Marker.getOperand(0), Builder.getInt64(1), Arena,
                                          Builder.getInt64(__pcc_frame_bytes))));
  }

  void recordRead(CallInst &Marker) {
    if (constantOf(Marker, 3))
      Builder.SetInsertPoint(SplitBlockAndInsertIfThen(missesArena(Marker), &Marker, false));
    Builder.SetInsertPoint(ifRarely(
        Builder, leavesSpan(Builder, Marker.getOperand(0), Marker.getOperand(1), recent(Marker))));
    callQuietly("__pcc_note_stray", Marker, 3);
  }

  void passBlock(CallInst &Call, int Stage) {
    Call.setOperand(0, Block);
    if (isCallTo(Call, Release))
      Call.setOperand(2, Builder.getInt32(Stage));
    Builder.SetInsertPoint(Call.getNextNode());
    Value *Cause = Builder.CreateLoad(Builder.getInt32Ty(), field(offsetof(__pcc_block, __cause)));
    mark(Builder, LeaveIf, Builder.getVoidTy(), {Builder.CreateIsNotNull(Cause), Cause});
  }

  void lower(int Stage) {
    SmallVector<Instruction *> All(make_pointer_range(instructions(F)));
    for (Instruction *I : All) {
      Builder.SetInsertPoint(I);
      if (usesHeap(*I) || callsSubroutine(*I)) {
        passBlock(*cast<CallInst>(I), Stage);
      } else if (isCallTo(*I, Shows)) {
        hideFrames(*cast<CallInst>(I));
        I->eraseFromParent();
      } else if (isCallTo(*I, Owns) || isCallTo(*I, Strays)) {
        isCallTo(*I, Owns) ? checkWrite(*cast<CallInst>(I)) : recordRead(*cast<CallInst>(I));
        I->eraseFromParent();
      }
    }
  }

private:
  static uint64_t constantOf(const CallInst &Marker, unsigned Index) {
    return cast<ConstantInt>(Marker.getOperand(Index))->getZExtValue();
  }

  Value *field(uint64_t Offset) { return Builder.CreatePtrAdd(Block, Builder.getInt64(Offset)); }

  Value *recent(const CallInst &Marker) {
    return field(offsetof(__pcc_block, __recent) + constantOf(Marker, 2) * sizeof(__pcc_span));
  }

  Value *missesArena(CallInst &Marker) {
    return liesOutside(Builder, Marker.getOperand(0), Marker.getOperand(1), Arena,
                       Builder.getInt64(__pcc_arena_bytes));
  }

  /// These functions change no register, so the code around their calls keeps its values there.
  Value *callQuietly(StringRef Name, CallInst &Marker, unsigned Count) {
    SmallVector<Value *> Operands{Block};
    append_range(Operands, drop_end(Marker.args(), Marker.arg_size() - Count));
    FunctionCallee Callee =
        libraryFunction(*F.getParent(), Name, Builder.getInt32Ty(),
                        to_vector(map_range(Operands, [](Value *V) { return V->getType(); })));
    cast<Function>(Callee.getCallee())->setCallingConv(CallingConv::PreserveAll);
    CallInst *Call = Builder.CreateCall(Callee, Operands);
    Call->setCallingConv(CallingConv::PreserveAll);
    return Call;
  }

  Function &F;
  Value *Block, *Arena;
  uint64_t Flags;
  IRBuilder<> Builder;
};

} // namespace

void lowerArena(Function &F, Value *Block, int Stage, uint64_t Flags) {
  Lowering Markers(F, Block, Flags);
  if (Stage == __pcc_middle && Flags & __pcc_has_arena)
    Markers.placeVariables(F.hasFnAttribute(SubroutineCall));
  Markers.lower(Stage);
}

} // namespace pcc::ordered
