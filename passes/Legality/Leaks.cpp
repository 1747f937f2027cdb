#include "Leaks.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace pcc {

static bool isLocal(const Value *Pointer) {
  SmallVector<const Value *> Objects;
  getUnderlyingObjects(Pointer, Objects, nullptr, /*MaxLookup=*/0);
  return all_of(Objects, IsaPred<AllocaInst>);
}

/// The distance between two addresses in one variable is the same on every stack.
static bool isDistance(const Instruction &I) {
  return I.getOpcode() == Instruction::Sub && all_of(I.operands(), IsaPred<PtrToIntInst>);
}

/// Where a stack lies within its page is random even in a serial program.
static bool isAlignment(const Instruction &I) {
  const auto *Mask = dyn_cast<ConstantInt>(I.getOperand(I.isBinaryOp()));
  return (I.getOpcode() == Instruction::And || I.getOpcode() == Instruction::URem) && Mask &&
         Mask->getValue().ule(PageBytes);
}

void refuseLeakedLocals(const Region &Where) {
  SmallSetVector<const Value *, 16> Derived;
  for (const Instruction &I : instructions(Where.function()))
    if (isa<AllocaInst>(I))
      Derived.insert(&I);
  for (unsigned Index = 0; Index < Derived.size(); ++Index)
    for (const Use &U : Derived[Index]->uses()) {
      const auto *Reader = cast<Instruction>(U.getUser());
      const auto *Store = dyn_cast<StoreInst>(Reader);
      auto IsKept = [&](const Slot &S) { return S.Leaving == Reader && Where.isReadAfter(*S.Of); };
      if ((Store && U == Store->getValueOperand() && !isLocal(Store->getPointerOperand())) ||
          (isa<ICmpInst>(Reader) && U->getType()->isIntegerTy()) || any_of(Where.slots(), IsKept))
        throw Obstacle("local-address", "", Reader);
      if (U->getType()->isPointerTy() ? isa<GetElementPtrInst, PHINode, SelectInst, CastInst>(Reader)
                                      : !isDistance(*Reader) && !isAlignment(*Reader))
        Derived.insert(Reader);
    }
}

} // namespace pcc
