#include "Repeats.h"

using namespace llvm;

namespace pcc::profile {

Overlaps::Overlaps(const Module &M) : Names(M.getTargetTriple()), Library(Names), ByType(Library) {
  ByType.addAAResult(Types);
}

bool Overlaps::isRegister(const Value *Object) {
  auto [Entry, IsNew] = Registers.try_emplace(Object, false);
  if (const auto *Slot = dyn_cast<AllocaInst>(Object); IsNew && Slot)
    Entry->second = isAllocaPromotable(Slot);
  return Entry->second;
}

bool Overlaps::mayChange(const Instruction &Writer, const Value *Written, const LoadInst &Load) {
  const Value *First = getUnderlyingObject(Written);
  const Value *Second = getUnderlyingObject(Load.getPointerOperand());
  auto IsObject = IsaPred<AllocaInst, GlobalVariable>;
  if (First != Second &&
      (isRegister(First) || isRegister(Second) || (IsObject(First) && IsObject(Second))))
    return false;
  // Within one object, a cast that breaks the rule on types does no harm in practice.
  if (First == Second || !isa<StoreInst>(Writer))
    return true;
  return !ByType.isNoAlias(MemoryLocation::get(&Writer), MemoryLocation::get(&Load));
}

Repeats::Place Repeats::placeOf(const Touch &Access, const DataLayout &Layout) const {
  int64_t Offset = 0;
  const Value *Base = GetPointerBaseWithConstantOffset(Access.Pointer, Offset, Layout);
  const auto *Size = dyn_cast<ConstantInt>(Access.Bytes);
  return {firstEqual(Base), Offset, Size ? int64_t(Size->getLimitedValue(INT32_MAX)) : INT32_MAX};
}

void Repeats::forgetChanged(const Instruction &Writer, const Touch &Access) {
  Place Written = placeOf(Access, Writer.getDataLayout());
  erase_if(Available, [&](const Read &Earlier) {
    if (Earlier.Of.Base != Written.Base)
      return Memory.mayChange(Writer, Access.Pointer, *Earlier.Last);
    return Earlier.Of.Offset < Written.Offset + Written.Size &&
           Written.Offset < Earlier.Of.Offset + Earlier.Of.Size;
  });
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
    if (Access.Writes)
      forgetChanged(I, Access);
  return nullptr;
}

Invariants::Invariants(const Outline &Code, const Locals &Variables, Overlaps &Memory)
    : Code(Code), Variables(Variables), Memory(Memory) {
  constexpr size_t MostWrites = 1024;
  for (BasicBlock *Block : Code.Blocks)
    for (Instruction &I : *Block) {
      std::optional<Effect> Does = Code.loopOf(Block) ? effectOf(I) : std::nullopt;
      for (const SourceLoop *L = Code.loopOf(Block); L && Does; L = L->Parent) {
        Facts &Of = Loops[L];
        Of.HasUnknownWrites |=
            Does->Calls || Does->Kind == PCC_OPAQUE || Of.Writes.size() > MostWrites;
        for (const Touch &Access : Does->Touches)
          if (Access.Writes)
            Of.Writes.emplace_back(&I, Access.Pointer);
      }
    }
}

bool Invariants::isUnwritten(const SourceLoop &L, const LoadInst &Load) {
  auto Object = Variables.find(const_cast<Value *>(getUnderlyingObject(Load.getPointerOperand())));
  if (Loops[&L].HasUnknownWrites ||
      (Object != Variables.end() && L.IR->contains(Object->second.Birth)))
    return false;
  return none_of(Loops[&L].Writes,
                 [&](auto Write) { return Memory.mayChange(*Write.first, Write.second, Load); });
}

bool Invariants::isInvariant(const SourceLoop &L, const Value *V) {
  if (L.IR->isLoopInvariant(V))
    return true;
  if (auto Found = Loops[&L].Known.find(V); Found != Loops[&L].Known.end())
    return Found->second;
  bool Result =
      isa<CastInst, BinaryOperator, GetElementPtrInst, LoadInst>(V) &&
      all_of(cast<User>(V)->operands(), [&](const Value *Op) { return isInvariant(L, Op); }) &&
      (!isa<LoadInst>(V) || isUnwritten(L, *cast<LoadInst>(V)));
  return Loops[&L].Known[V] = Result;
}

const SourceLoop *Invariants::steadyIn(const Instruction &I) {
  const SourceLoop *Outermost = nullptr;
  for (const SourceLoop *L = Code.loopOf(I.getParent());
       L && isa<LoadInst>(I) && isInvariant(*L, &I); L = L->Parent)
    Outermost = L;
  return Outermost;
}

} // namespace pcc::profile
