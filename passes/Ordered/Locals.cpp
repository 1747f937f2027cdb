#include "Ordered/Locals.h"
#include "Ordered/Markers.h"
#include "Ordered/Objects.h"

using namespace llvm;

namespace pcc::ordered {

static bool passesOn(const Value *V) {
  return isa<GetElementPtrInst, PHINode, SelectInst, FreezeInst>(V) && V->getType()->isPointerTy();
}

AddressFamilies familiesOfLocals(const Function &F) {
  AddressFamilies Addresses;
  SmallVector<const Value *> Pending;
  for (const Instruction &I : F.getEntryBlock())
    if (isa<AllocaInst>(I))
      Addresses.insert(Pending.emplace_back(&I));
  while (!Pending.empty()) {
    const Value *Address = Pending.pop_back_val();
    for (const User *Next : Address->users()) {
      if (!passesOn(Next))
        continue;
      if (!Addresses.contains(Next))
        Pending.push_back(Next);
      Addresses.unionSets(Address, Next);
    }
  }
  return Addresses;
}

/// The merge that takes one number out of an inner loop, whose other exits have none.
static bool leavesLoop(const Instruction &I) {
  return isa<PHINode>(I) && I.getType()->isIntegerTy() &&
         count_if(I.operands(), IsaPred<PoisonValue>) + 1 == I.getNumOperands();
}

Locals::Locals(const Iteration &Copy) : Addresses(familiesOfLocals(Copy.code())) {
  for (BasicBlock *Block : ReversePostOrderTraversal(&Copy.code()))
    for (Instruction &I : *Block)
      if (auto Own = count_if(I.operands(), [&](Value *V) { return holds(V); });
          Own == 1 && (isa<PtrToIntInst, AddOperator, SubOperator>(I) || leavesLoop(I)))
        Numbers.insert(&I);
  for (Instruction &I : instructions(Copy.code()))
    for (const Use &Operand : I.operands())
      vetUse(Copy, Operand);
}

void Locals::vetUse(const Iteration &Copy, const Use &Operand) {
  auto &I = *cast<Instruction>(Operand.getUser());
  if (!holds(Operand)) {
    if (Addresses.contains(&I) && Operand->getType()->isPointerTy() &&
        !isa<ConstantPointerNull, UndefValue>(Operand))
      throw Obstacle(Reason::PossibleAlias);
    return;
  }
  if (isa<ICmpInst>(I) || Numbers.contains(&I) || I.getOpcode() == Instruction::Sub)
    return;
  bool IsStored = isa<StoreInst>(I) && Operand.getOperandNo() == 0;
  bool Reaches =
      any_of(reachOf(Copy, I), [&](const Reach &Each) { return Each.Pointer == Operand; });
  bool Returns = I.getType()->isPointerTy() && isa<CallBase>(I) && !isCallTo(I, Keep);
  if (Numbers.contains(Operand) || IsStored || Returns || !(Reaches || Addresses.contains(&I)))
    throw Obstacle(Reason::LocalAddress);
}

} // namespace pcc::ordered
