#include "Ordered/RareUpdates.h"
#include "Ordered/Markers.h"
#include "Ordered/Weights.h"

using namespace llvm;

namespace pcc::ordered {

using Slice = SmallSetVector<Value *, 32>;

/// What one iteration works out from the carried value, before it replaces that by `Next`.
static Slice derivedFrom(PHINode &Carried, const Value &Next) {
  Slice Derived;
  Derived.insert(&Carried);
  for (size_t Index = 0; Index < Derived.size(); ++Index)
    for (User *U : Derived[Index]->users())
      if (U != &Next && !(isa<PHINode>(U) && cast<PHINode>(U)->getParent() == Carried.getParent()))
        Derived.insert(U);
  return Derived;
}

static double cyclesLeadingTo(Value &Test, const Slice &Derived) {
  Slice Needed;
  if (Derived.contains(&Test))
    Needed.insert(&Test);
  double Cycles = 0;
  for (size_t Index = 0; Index < Needed.size(); ++Index) {
    auto &I = *cast<Instruction>(Needed[Index]);
    Cycles += cyclesOf(I);
    Needed.insert_range(
        make_filter_range(I.operand_values(), [&](Value *V) { return Derived.contains(V); }));
  }
  return Cycles;
}

/// The condition by which a select, or a phi of two values, chooses.
static Value *testOf(Instruction &Choice) {
  if (isa<SelectInst>(Choice))
    return Choice.getOperand(0)->getType()->isIntegerTy() ? Choice.getOperand(0) : nullptr;
  if (!isa<PHINode>(Choice) || Choice.getNumOperands() != 2)
    return nullptr;
  DominatorTree Dominators(*Choice.getFunction());
  BasicBlock *Fork = Dominators.getNode(Choice.getParent())->getIDom()->getBlock();
  auto *Branch = dyn_cast<BranchInst>(Fork->getTerminator());
  return Branch && Branch->isConditional() ? Branch->getCondition() : nullptr;
}

/// A value that is true if the choice is not `Old`. The builder stands behind the choice.
static Value *replaces(IRBuilder<> &Builder, Instruction &Choice, const Value &Old) {
  if (auto *Select = dyn_cast<SelectInst>(&Choice))
    return Select->getTrueValue() == &Old ? Builder.CreateNot(Select->getCondition())
                                          : Select->getCondition();
  auto &Merge = cast<PHINode>(Choice);
  PHINode *IsNew = PHINode::Create(Builder.getInt1Ty(), 2, "", Merge.getIterator());
  for (auto [Incoming, From] : zip(Merge.incoming_values(), Merge.blocks()))
    IsNew->addIncoming(Builder.getInt1(Incoming != &Old), From);
  return IsNew;
}

void leaveAtRareUpdates(Iteration &Copy) {
  constexpr double LeastCycles = 12, LeastShare = 0.25;
  CallInst *End = markersIn(Copy.code(), More).front();
  for (const Input &Each : Copy.Inputs) {
    PHINode *Old = Each.Carried;
    auto *Next =
        Old ? dyn_cast<Instruction>(Old->getIncomingValueForBlock(End->getParent())) : nullptr;
    if (!isa_and_nonnull<SelectInst, PHINode>(Next) ||
        (isa<PHINode>(Next) && Next->getParent() == Old->getParent()))
      continue;
    auto Choices = drop_begin(Next->operand_values(), isa<SelectInst>(Next));
    Value *Test = count(Choices, Old) == 1 ? testOf(*Next) : nullptr;
    if (!Test)
      continue;
    Slice Derived = derivedFrom(*Old, *Next);
    // What follows from the old value, as the next state of a random walk does, changes often.
    if (any_of(Choices, [&](Value *V) { return V != Old && Derived.contains(V); }))
      continue;
    double Whole = 0;
    for (const Instruction &I : instructions(Copy.code()))
      Whole += cyclesOf(I);
    if (cyclesLeadingTo(*Test, Derived) < std::max(LeastCycles, LeastShare * Whole))
      continue;
    IRBuilder<> Builder(&**Next->getInsertionPointAfterDef());
    leaveIf(Builder, replaces(Builder, *Next, *Old));
    Next->replaceAllUsesWith(Each.Inside);
    Next->eraseFromParent();
    Old->replaceUsesWithIf(Each.Inside, [&](Use &U) { return U.getUser() != End; });
    Copy.MayComeBack = true;
  }
}

} // namespace pcc::ordered
