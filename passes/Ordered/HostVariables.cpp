#include "Ordered/HostVariables.h"

using namespace llvm;

namespace pcc::ordered {

/// Whether a path from the loop's header reaches one of the `Uses` before any that `Renews`.
static bool isLiveAtHeader(const Loop &L, const SmallPtrSetImpl<const Instruction *> &Uses,
                           function_ref<bool(const Instruction &)> Renews) {
  DenseMap<const BasicBlock *, const Instruction *> Firsts;
  for (const Instruction *Use : Uses)
    if (const Instruction *&First = Firsts[Use->getParent()]; !First || Use->comesBefore(First))
      First = Use;
  SmallPtrSet<const BasicBlock *, 32> Seen;
  SmallVector<const BasicBlock *> Pending{L.getHeader()};
  while (!Pending.empty()) {
    const BasicBlock *Block = Pending.pop_back_val();
    if (!Seen.insert(Block).second)
      continue;
    if (const Instruction *First = Firsts.lookup(Block); !First)
      append_range(Pending, successors(Block));
    else if (!Renews(*First))
      return true;
  }
  return false;
}

bool derivesAddress(const Value *V) { return isa<GetElementPtrInst, CastInst, BinaryOperator>(V); }

/// Whether the address may live on in a value or in memory that does not show where it came from.
static bool hides(const Use &Address) {
  const auto *I = cast<Instruction>(Address.getUser());
  if (const auto *Call = dyn_cast<CallBase>(I))
    return !Call->getType()->isVoidTy() && Call->isArgOperand(&Address) &&
           !Call->doesNotCapture(Call->getArgOperandNo(&Address));
  return isa<StoreInst>(I) ? Address.getOperandNo() == 0 : !isa<LoadInst, ICmpInst>(I);
}

static bool startsLife(const Instruction &I) {
  const auto *Call = dyn_cast<IntrinsicInst>(&I);
  return Call && Call->getIntrinsicID() == Intrinsic::lifetime_start;
}

bool isPrivate(AllocaInst &Local, const Loop &Source, bool Predicts) {
  SmallPtrSet<const Instruction *, 16> Uses;
  SmallVector<std::pair<const Value *, unsigned>> Addresses{{&Local, 0}};
  for (SmallPtrSet<const Value *, 16> Seen; !Addresses.empty();) {
    auto [Address, Steps] = Addresses.pop_back_val();
    for (const Use &Operand : Address->uses()) {
      const auto *I = cast<Instruction>(Operand.getUser());
      bool Derives = derivesAddress(I);
      // The optimiser may have moved it out of the loop, and the loop may still rely on it.
      if (!Source.contains(I) && !Predicts && (Derives ? Steps >= MostSteps : hides(Operand)))
        return false;
      if (Derives && Seen.insert(I).second)
        Addresses.emplace_back(I, Steps + 1);
      else if (!Derives && Address->getType()->isPointerTy() && !isa<ICmpInst>(I))
        Uses.insert(I);
    }
  }
  if (!Predicts)
    return any_of(Uses, [&](auto *I) { return startsLife(*I) && Source.contains(I); }) &&
           !isLiveAtHeader(Source, Uses, startsLife);
  auto Declarations = findDVRDeclares(&Local);
  return Declarations.empty() ? all_of(Uses, [&](auto *I) { return Source.contains(I); })
                              : Source.contains(Declarations.front()->getParent());
}

bool isReadBeforeWritten(AllocaInst &Scalar, const Loop &Source) {
  SmallPtrSet<const Instruction *, 16> Uses;
  for (User *U : Scalar.users())
    Uses.insert(cast<Instruction>(U));
  return isLiveAtHeader(Source, Uses, IsaPred<StoreInst>);
}

bool isLentCounter(AllocaInst &Local, const Loop &Source, HotPaths &Paths) {
  Type *Of = Local.getAllocatedType();
  bool IsWritten = false;
  for (Use &Each : Local.uses()) {
    auto &I = *cast<Instruction>(Each.getUser());
    bool IsPlain = isa<LoadInst, StoreInst>(I) && getLoadStoreType(&I) == Of &&
                   Each.getOperandNo() == I.getNumOperands() - 1;
    bool Lends = isa<CallBase>(I) &&
                 (!Source.contains(&I) || Paths.at(Level::Cautious).kindOf(I) == Kind::Cold);
    if (!IsPlain && !Lends)
      return false;
    IsWritten |= isa<StoreInst>(I) && Source.contains(&I);
  }
  return IsWritten && Of->isIntOrPtrTy() && !Local.isArrayAllocation();
}

} // namespace pcc::ordered
