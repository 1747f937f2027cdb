#include "Ordered/Sparse.h"

using namespace llvm;

namespace pcc::ordered {

/// Within one trip, and without passing `Avoided`.
static bool leadsTo(const Loop &L, const BasicBlock *From, const BasicBlock *To,
                    const BasicBlock *Avoided = nullptr) {
  df_iterator_default_set<const BasicBlock *> Seen;
  Seen.insert(Avoided);
  Seen.insert(L.getHeader());
  Seen.insert(L.getExitBlock());
  for (const BasicBlock *Block : depth_first_ext(From, Seen))
    if (Block == To)
      return true;
  return false;
}

static bool chooseWays(SparseLoop &Sparse) {
  const Loop &L = *Sparse.Of;
  for (BasicBlock *Block : L.blocks()) {
    if (!Sparse.skips(Block) || Block->getSingleSuccessor())
      continue;
    auto *Branch = dyn_cast<BranchInst>(Block->getTerminator());
    if (!Branch)
      return false;
    const BasicBlock *First = Branch->getSuccessor(0);
    if (Block == L.getLoopLatch())
      Sparse.Ways[Branch] = {First == L.getHeader(), First != L.getHeader()};
    else if (leadsTo(L, Sparse.Effects, Block))
      return false;
    else
      Sparse.Ways[Branch] = {leadsTo(L, First, Sparse.Effects),
                             leadsTo(L, First, L.getLoopLatch(), Sparse.Effects)};
  }
  return true;
}

/// Whether V is what `Carried` was at the start of any trip that has no effects.
static bool passesOn(const SparseLoop &Sparse, const Value *V, const PHINode &Carried) {
  const auto *Merge = dyn_cast<PHINode>(V);
  if (!Merge || Merge->getParent() == Carried.getParent() || !Sparse.skips(Merge->getParent()))
    return V == &Carried;
  return all_of(Merge->incoming_values(), [&](const Use &Incoming) {
    return !Sparse.skips(Merge->getIncomingBlock(Incoming)) || passesOn(Sparse, Incoming, Carried);
  });
}

static bool keepsCarriedValues(const SparseLoop &Sparse, const Staging &Stages) {
  const Loop &L = *Sparse.Of;
  SmallPtrSet<const Value *, 8> Results;
  for (const PHINode &Carried : L.getHeader()->phis())
    if (Stages.stageOf(&Carried) == Sparse.Stage) {
      const Value *Next = Carried.getIncomingValueForBlock(L.getLoopLatch());
      if (!passesOn(Sparse, Next, Carried))
        return false;
      Results.insert(Next);
    }
  // Any other phi could tell which way was taken.
  auto IsResult = [&](const Instruction &I) {
    const auto *Merge = dyn_cast<PHINode>(&I);
    return Merge &&
           (I.getParent() == L.getHeader() ||
            (I.getParent() == L.getExitBlock()
                 ? Results.contains(Merge->getIncomingValue(0))
                 : Results.contains(Merge) && all_of(Merge->incoming_values(), [&](const Use &V) {
                     const auto *Source = dyn_cast<Instruction>(V);
                     return Source && Stages.stageOf(Source) == Sparse.Stage;
                   })));
  };
  auto Holds = [&](const Instruction &I) {
    return Stages.stageOf(&I) <= __pcc_middle || IsResult(I);
  };
  return all_of(Sparse.Skipped, [&](const BasicBlock *Block) { return all_of(*Block, Holds); }) &&
         all_of(L.getExitBlock()->phis(), Holds);
}

std::optional<SparseLoop> asSparse(const Loop &L, Analyses &Known, const Locals &Own,
                                   const Staging &Stages) {
  if (!L.isInnermost() || L.isOutermost() || !L.getLoopLatch() ||
      L.getExitingBlock() != L.getLoopLatch() || !L.getExitBlock())
    return std::nullopt;
  SparseLoop Sparse{&L, __pcc_middle, nullptr};
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block) {
      // A later stage repeats the writes to locals, and finds their addresses itself.
      if (Own.holds(&I) ||
          (I.mayWriteToMemory() && any_of(I.operands(), [&](Value *V) { return Own.holds(V); })))
        return std::nullopt;
      int Stage = Stages.stageOf(&I);
      if (Stage <= __pcc_middle)
        continue;
      if (Sparse.Stage != __pcc_middle && Sparse.Stage != Stage)
        return std::nullopt;
      Sparse.Stage = Stage;
      if (!isa<PHINode>(I))
        Sparse.Effects = Known.Dominators.findNearestCommonDominator(
            Sparse.Effects ? Sparse.Effects : Block, Block);
    }
  if (!Sparse.Effects || Known.Dominators.dominates(Sparse.Effects, L.getLoopLatch()) ||
      any_of(Sparse.Effects->phis(),
             [&](PHINode &Merge) { return Stages.stageOf(&Merge) > __pcc_middle; }))
    return std::nullopt;
  for (BasicBlock *Block : L.blocks())
    if (!Known.Dominators.dominates(Sparse.Effects, Block))
      Sparse.Skipped.insert(Block);
  if (!chooseWays(Sparse) || !keepsCarriedValues(Sparse, Stages))
    return std::nullopt;
  return Sparse;
}

} // namespace pcc::ordered
