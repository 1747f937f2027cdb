// What a stage does around operations that may trap, choose between zeros, or set errno.
#include "Ordered/Stage.h"
#include "Ordered/Subroutines.h"

using namespace llvm;

namespace pcc::ordered {

static void leaveIfAny(IRBuilderBase &Builder, Value *Lanes) {
  leaveIf(Builder, Lanes->getType()->isVectorTy() ? Builder.CreateOrReduce(Lanes) : Lanes);
}

static void guardDivision(Instruction &Division) {
  IRBuilder<> Builder(&Division);
  Value *Dividend = Division.getOperand(0), *Divisor = Division.getOperand(1);
  Type *T = Divisor->getType();
  leaveIfAny(Builder, Builder.CreateIsNull(Divisor));
  if (Division.getOpcode() == Instruction::UDiv || Division.getOpcode() == Instruction::URem)
    return;
  Value *Least = ConstantInt::get(T, APInt::getSignedMinValue(T->getScalarSizeInBits()));
  leaveIfAny(Builder, Builder.CreateAnd(Builder.CreateICmpEQ(Divisor, Constant::getAllOnesValue(T)),
                                        Builder.CreateICmpEQ(Dividend, Least)));
}

Value *isTie(IRBuilderBase &Builder, Instruction &Extremum) {
  unsigned Width = Extremum.getType()->getScalarSizeInBits();
  Type *Bits = Extremum.getType()->getWithNewType(Builder.getIntNTy(Width));
  Value *A = Builder.CreateBitCast(Extremum.getOperand(0), Bits);
  Value *B = Builder.CreateBitCast(Extremum.getOperand(1), Bits);
  Value *Sign = ConstantInt::get(Bits, APInt::getSignMask(Width));
  Value *Ties = Builder.CreateAnd(Builder.CreateICmpEQ(Builder.CreateOr(A, B), Sign),
                                  Builder.CreateICmpNE(A, B));
  return Bits->isVectorTy() ? Builder.CreateOrReduce(Ties) : Ties;
}

/// Returns the end of the block that runs if errno is set.
static Instruction *moveErrno(Stage &Into, Instruction *Before, Value *Errno, unsigned Place) {
  constexpr unsigned PlaceBits = 20;
  IRBuilder<> Builder(Before);
  Value *Error = Builder.CreateLoad(Builder.getInt32Ty(), Errno);
  Instruction *End = ifRarely(Builder, Builder.CreateIsNotNull(Error));
  Builder.SetInsertPoint(End);
  uint64_t Record =
      offsetof(__pcc_block, __errors) + Into.Number * sizeof(__pcc_block::__errors[0]);
  Value *Time = Builder.CreateShl(Into.load(Builder, offsetof(__pcc_block, __done)), PlaceBits);
  Into.store(Builder, Record, Builder.CreateAdd(Time, Builder.getInt64(Place + 1)));
  Into.store(Builder, Record + sizeof(__pcc_i64), Builder.CreateSExt(Error, Time->getType()));
  Builder.CreateStore(Builder.getInt32(0), Errno);
  return End;
}

static const Loop *outermostInnerLoop(const Slices &Loop, const Instruction &I) {
  const llvm::Loop *L = Loop.Known.Loops.getLoopFor(I.getParent());
  while (L && L->getLoopDepth() > 2)
    L = L->getParentLoop();
  return L && L->getLoopDepth() == 2 ? L : nullptr;
}

/// An error's time is its iteration and its place there. That leaves open the order of two in one
/// inner loop, so the earlier stage leaves such an iteration to the original.
void moveErrors(Stage &Into) {
  Slices &Loop = Into.Loop;
  auto Calls = to_vector(
      make_filter_range(Loop.Needs.All, [](Instruction *I) { return Slices::mayFail(*I); }));
  auto StageOf = [&](const Instruction *I) { return Loop.Stages.stageOf(I); };
  if (none_of(Calls, [&](const Instruction *I) { return Into.copyOf(I); }))
    return;
  IRBuilder<> Builder(&Into.Code.getEntryBlock().front());
  Value *Errno = Builder.CreateCall(
      Into.Code.getParent()->getOrInsertFunction("__errno_location", Builder.getPtrTy()));
  if (all_of(Calls, [&](const Instruction *I) { return StageOf(I) == Into.Number; })) {
    moveErrno(Into, Into.Return->getTerminator(), Errno, 0);
    return;
  }
  for (Instruction *Call : Calls) {
    Instruction *Copy = Into.copyOf(Call);
    if (!Copy)
      continue;
    const llvm::Loop *Around = outermostInnerLoop(Loop, *Call);
    unsigned Place = Loop.Needs.numberOf(Around ? &Around->getHeader()->front() : Call);
    Builder.SetInsertPoint(moveErrno(Into, Copy->getNextNode(), Errno, Place));
    if (Around && any_of(Calls, [&](const Instruction *Other) {
          return StageOf(Other) > Into.Number && Around->contains(Other);
        }))
      leaveIf(Builder, Builder.getTrue());
  }
}

void guardOperation(Instruction &I, bool RunsAhead) {
  if (I.isIntDivRem() && RunsAhead && !isSafeToSpeculativelyExecute(&I))
    guardDivision(I);
  else if (IRBuilder<> Builder(&I); mayTie(I))
    leaveIf(Builder, isTie(Builder, I));
}

void guardOperations(Stage &Into) {
  for (Instruction *I : Into.Loop.Needs.All) {
    Instruction *Copy = Into.copyOf(I);
    if (!Copy)
      continue;
    guardOperation(*Copy, Into.runsAhead());
    if (IRBuilder<> Builder(Copy); callsSubroutine(*I)) {
      Into.store(Builder, offsetof(__pcc_block, __polls), Builder.getInt64(0));
      Into.store(Builder, offsetof(__pcc_block, __fuel), Builder.getInt64(Tank));
    }
  }
  moveErrors(Into);
}

} // namespace pcc::ordered
