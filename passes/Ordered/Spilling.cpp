#include "Ordered/Arena.h"
#include "Ordered/Locals.h"
#include "Ordered/Markers.h"
#include "Ordered/Objects.h"
#include "Ordered/Subroutines.h"

using namespace llvm;

namespace pcc::ordered {

/// Whether the address goes where the analysis of the stack cannot follow it.
static bool travels(const Use &Address, const AddressFamilies &Families) {
  const auto &I = *cast<Instruction>(Address.getUser());
  if (Families.contains(&I))
    return any_of(I.operands(), [&](const Value *Other) {
      return Other->getType()->isPointerTy() && !Families.contains(Other) &&
             !isa<ConstantPointerNull, UndefValue>(Other);
    });
  if (isa<PtrToIntInst>(I))
    return any_of(I.users(), IsaPred<StoreInst, PHINode, SelectInst, InsertElementInst>);
  if (isa<StoreInst>(I))
    return Address.getOperandNo() == 0;
  return callsSubroutine(I) || usesHeap(I) || isCallTo(I, Private) ||
         isa<ReturnInst, InsertElementInst, InsertValueInst>(I) ||
         (isa<GetElementPtrInst>(I) && I.getType()->isVectorTy());
}

static void spill(Function &F, Instruction &Start) {
  constexpr Align FrameAlignment = Align::Constant<__pcc_frame_alignment>();
  AddressFamilies Families = familiesOfLocals(F);
  SmallPtrSet<const Value *, 8> Travelling;
  for (Instruction &I : instructions(F))
    if (Families.contains(&I) &&
        any_of(I.uses(), [&](const Use &Each) { return travels(Each, Families); }))
      Travelling.insert(Families.getLeaderValue(&I));
  SmallVector<AllocaInst *> Chosen;
  for (Instruction &I : F.getEntryBlock())
    if (Families.contains(&I) && Travelling.contains(Families.getLeaderValue(&I)))
      if (auto *Local = dyn_cast<AllocaInst>(&I))
        Chosen.push_back(Local);
  IRBuilder<> Builder(&Start);
  uint64_t Size = 0;
  for (AllocaInst *Local : Chosen) {
    if (Local->getAlign() > FrameAlignment)
      throw Obstacle(Reason::LocalAddress);
    Size = alignTo(Size, Local->getAlign());
    Local->replaceAllUsesWith(mark(Builder, Spilled, Local->getType(),
                                   {Builder.getInt64(Size), Builder.getInt64(bytesOf(*Local))}));
    // Two variables never have one address.
    Size += std::max<uint64_t>(bytesOf(*Local), 1);
    Local->eraseFromParent();
  }
  if (Size > __pcc_frame_bytes / 2)
    throw Obstacle(Reason::LargeFrame);
  // The copier has put the addresses of the host's variables in front of the loop.
  for (Instruction &I : make_early_inc_range(F.getEntryBlock()))
    if (any_of(I.operands(), [&](const Value *V) {
          return isa<Instruction>(V) && cast<Instruction>(V)->getParent() != I.getParent();
        }))
      I.moveBefore(Start.getIterator());
}

void spillLocals(Iteration &Copy) {
  for (Function *F : Copy.functions())
    spill(*F, *F->getEntryBlock().getSingleSuccessor()->getFirstInsertionPt());
}

} // namespace pcc::ordered
