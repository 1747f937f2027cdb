#include "Ordered/Walks.h"

using namespace llvm;

namespace pcc::ordered {

/// The one value on which S depends in the loop, if S never falls as that rises. Otherwise null.
static Value *driverOf(const SCEV *S, const Loop &L, ScalarEvolution &Evolution) {
  if (const auto *Unknown = dyn_cast<SCEVUnknown>(S))
    return Unknown->getValue();
  auto Varying = to_vector(make_filter_range(
      S->operands(), [&](const SCEV *Part) { return !Evolution.isLoopInvariant(Part, &L); }));
  const auto *Factor = isa<SCEVMulExpr>(S) ? dyn_cast<SCEVConstant>(S->operands()[0]) : nullptr;
  bool Rises = isa<SCEVPtrToIntExpr>(S) ||
               (isa<SCEVSignExtendExpr>(S) && isa<SCEVUnknown>(S->operands()[0])) ||
               (S->getType()->isIntegerTy(64) &&
                (isa<SCEVAddExpr>(S) ||
                 (Factor && S->operands().size() == 2 && Factor->getAPInt().isIntN(16))));
  return Rises && Varying.size() == 1 ? driverOf(Varying.front(), L, Evolution) : nullptr;
}

/// Whether V is the cursor, moved forward by small steps or by none. A run of reads faults long
/// before 64 bits wrap.
static bool isAhead(Value *V, const PHINode &Cursor, ScalarEvolution &Evolution, int Depth = 8) {
  constexpr unsigned StepBits = 16;
  auto *I = dyn_cast<Instruction>(V);
  if (I == &Cursor || !I || !Depth || (isa<PHINode>(I) && I->getParent() == Cursor.getParent()))
    return I == &Cursor;
  auto Recurs = [&](Value *Each) { return isAhead(Each, Cursor, Evolution, Depth - 1); };
  if (isa<PHINode, SelectInst>(I))
    return all_of(drop_begin(I->operands(), isa<SelectInst>(I)), Recurs);
  bool IsSum =
      I->getOpcode() == Instruction::Add && (I->getType()->isIntegerTy(64) || I->hasNoSignedWrap());
  return (IsSum || isa<GetElementPtrInst>(I)) &&
         any_of(drop_end(I->operands(), IsSum ? 0 : I->getNumOperands() - 1), [&](Value *From) {
           const SCEV *Step = Evolution.getMinusSCEV(Evolution.getSCEV(I), Evolution.getSCEV(From));
           return !isa<SCEVCouldNotCompute>(Step) &&
                  Evolution.getUnsignedRangeMax(Step).isIntN(StepBits) &&
                  Evolution.isKnownNonNegative(Step) && Recurs(From);
         });
}

std::optional<WalkEnds> endsOfWalk(const SCEV *Offset, const Loop &L, Analyses &Known) {
  ScalarEvolution &Evolution = Known.Evolution;
  BasicBlock *Latch = L.getLoopLatch();
  Value *Driver = driverOf(Offset, L, Evolution);
  if (!Driver || !Latch || L.isOutermost() || !L.hasDedicatedExits())
    return std::nullopt;
  for (PHINode &Cursor : L.getHeader()->phis()) {
    Value *Next = Cursor.getIncomingValueForBlock(Latch);
    if ((Driver != &Cursor && Driver != Next) || !isAhead(Next, Cursor, Evolution))
      continue;
    auto At = [&](const SCEV *Place) {
      ValueToSCEVMapTy Replaced{{Driver, Place}};
      return SCEVParameterRewriter::rewrite(Offset, Evolution, Replaced);
    };
    WalkEnds Ends{At(Evolution.getSCEV(Cursor.getIncomingValueForBlock(L.getLoopPreheader()))), {}};
    SmallVector<BasicBlock *> Exits;
    L.getUniqueExitBlocks(Exits);
    // The next place is known behind it. Before the latch, the last one read is the cursor's.
    auto LastFrom = [&](BasicBlock *From) -> Value * {
      if (Known.Dominators.dominates(Driver, From->getTerminator()))
        return Driver;
      return cast<Instruction>(Driver)->getParent() == Latch ? &Cursor : nullptr;
    };
    for (BasicBlock *Exit : Exits) {
      if (!all_of(predecessors(Exit), LastFrom))
        return std::nullopt;
      PHINode *Last = PHINode::Create(Cursor.getType(), 2, "", Exit->begin());
      for (BasicBlock *From : predecessors(Exit))
        Last->addIncoming(LastFrom(From), From);
      Ends.Lasts.emplace_back(Exit, At(Evolution.getUnknown(Last)));
    }
    return Ends;
  }
  return std::nullopt;
}

} // namespace pcc::ordered
