#include "Repeats.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace pcc::profile {

Repeats::Place Repeats::placeOf(const Touch &Access, const DataLayout &Layout) const {
  int64_t Offset = 0;
  const Value *Base = GetPointerBaseWithConstantOffset(Access.Pointer, Offset, Layout);
  const auto *Size = dyn_cast<ConstantInt>(Access.Bytes);
  return {firstEqual(Base), Offset, Size ? Size->getLimitedValue(INT32_MAX) : INT32_MAX};
}

bool Repeats::isRegister(const Value *Object) {
  auto [Entry, IsNew] = Registers.try_emplace(Object, false);
  if (const auto *Slot = dyn_cast<AllocaInst>(Object); IsNew && Slot)
    Entry->second = isAllocaPromotable(Slot);
  return Entry->second;
}

bool Repeats::mayOverlap(const Place &Left, const Place &Right) {
  if (Left.Base == Right.Base)
    return Left.Offset < Right.Offset + int64_t(Right.Size) &&
           Right.Offset < Left.Offset + int64_t(Left.Size);
  const Value *First = getUnderlyingObject(Left.Base), *Second = getUnderlyingObject(Right.Base);
  auto IsObject = IsaPred<AllocaInst, GlobalVariable>;
  return First == Second ||
         !(isRegister(First) || isRegister(Second) || (IsObject(First) && IsObject(Second)));
}

void Repeats::identify(const Instruction &I) {
  if (!isa<CastInst, BinaryOperator, GetElementPtrInst>(I))
    return;
  const auto *Address = dyn_cast<GetElementPtrInst>(&I);
  Type *Of = Address ? Address->getSourceElementType() : I.getType();
  std::vector<uintptr_t> Key{I.getOpcode(), uintptr_t(Of)};
  for (const Value *Operand : I.operands())
    Key.push_back(uintptr_t(firstEqual(Operand)));
  Equal[&I] = Computed.try_emplace(Key, &I).first->second;
}

LoadInst *Repeats::next(Instruction &I, const std::optional<Effect> &Does) {
  constexpr size_t MostRemembered = 256;
  if (!Does) {
    identify(I);
    return nullptr;
  }
  if (Does->Calls || Does->Kind == PCC_OPAQUE || Available.size() > MostRemembered) {
    Available.clear();
    return nullptr;
  }
  if (auto *Load = dyn_cast<LoadInst>(&I); Load && !Does->Touches.empty()) {
    Place Wanted = placeOf(Does->Touches.front(), I.getDataLayout());
    for (Read &Earlier : Available)
      if (Earlier.Of.Base == Wanted.Base && Earlier.Of.Offset == Wanted.Offset &&
          Earlier.Last->getType() == Load->getType()) {
        const Value *First = firstEqual(Earlier.Last);
        Equal[Load] = First;
        return std::exchange(Earlier.Last, Load);
      }
    Available.push_back({Wanted, Load});
  }
  for (const Touch &Access : Does->Touches)
    if (Access.Writes) {
      Place Written = placeOf(Access, I.getDataLayout());
      erase_if(Available, [&](const Read &Earlier) { return mayOverlap(Earlier.Of, Written); });
    }
  return nullptr;
}

} // namespace pcc::profile
