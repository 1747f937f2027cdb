// A head that only counts goes straight to its last iteration.
#include "Ordered/Stage.h"

#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace pcc::ordered {

void skipCounting(Stage &Head) {
  Analyses Known(Head.Code);
  ScalarEvolution &Evolution = Known.Evolution;
  auto LeavesTrace = [&](const Instruction &I) {
    return &I != Head.Start &&
           (I.mayReadOrWriteMemory() || I.mayHaveSideEffects() ||
            any_of(I.operand_values(),
                   [](const Value *V) { return V->getType()->isFPOrFPVectorTy(); }) ||
            I.getType()->isFPOrFPVectorTy());
  };
  if (Known.Loops.empty() || !Known.top().isInnermost() ||
      any_of(Known.top().blocks(), [&](BasicBlock *Block) { return any_of(*Block, LeavesTrace); }))
    return;
  const Loop &Top = Known.top();
  BasicBlock *Before = Top.getLoopPreheader();
  const SCEV *Count = Evolution.getBackedgeTakenCount(&Top);
  SCEVExpander Expander(Evolution, "skip");
  if (!Before || isa<SCEVCouldNotCompute>(Count))
    return;
  SmallVector<std::pair<PHINode *, const SCEV *>> Lasts;
  for (PHINode &Counter : Top.getHeader()->phis()) {
    const auto *Steps = Evolution.isSCEVable(Counter.getType())
                            ? dyn_cast<SCEVAddRecExpr>(Evolution.getSCEV(&Counter))
                            : nullptr;
    if (!Steps || !Steps->isAffine())
      return;
    const SCEV *Last = Steps->evaluateAtIteration(Count, Evolution);
    if (!Expander.isSafeToExpandAt(Last, Before->getTerminator()))
      return;
    Lasts.emplace_back(&Counter, Last);
  }
  SmallVector<Value *> Starts;
  for (auto [Counter, Last] : Lasts)
    Starts.push_back(Expander.expandCodeFor(Last, Counter->getType(), Before->getTerminator()));
  for (auto [Counter, Start] : zip(make_first_range(Lasts), Starts))
    Counter->setIncomingValueForBlock(Before, Start);
}

} // namespace pcc::ordered
